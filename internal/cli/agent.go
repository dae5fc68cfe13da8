package cli

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/landfall-dev/landfall/internal/agent"
	"github.com/landfall-dev/landfall/internal/agent/klovercloud"
	"github.com/landfall-dev/landfall/internal/app/config"
	"github.com/landfall-dev/landfall/internal/app/events/sink"
	"github.com/landfall-dev/landfall/internal/base/interrupt"
	"github.com/landfall-dev/landfall/internal/console"
)

func newAgent(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "agent",
		Short: "Serve deploy jobs, syncs and the change feed",
		Long: `The agent runs jobs for callers who present a Kubernetes token, as those callers, and runs the
syncs, watches and sinks of a config file. It keeps its keys in a Secret in the namespace of -n.`,
		Example: `  landfall agent --state ./state
  landfall agent --config feed.yaml --listen :8443 --nats nats://hub:4222 --cluster paris`,
		Args: cobra.NoArgs,
	}
	flags := addAgentFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		options, err := flags.options(a)
		if err != nil {
			return err
		}
		if flags.config != "" {
			plan, err := interrupt.Run(cmd.Context(), func() (*config.Config, error) { return config.Load(flags.config, sink.Lines(a.out)) })
			if err != nil {
				return err
			}
			defer plan.Close()
			for _, warning := range plan.Warnings {
				options.Log.Warn(warning.Error())
			}
			options.Syncs, err = interrupt.Run(cmd.Context(), plan.Syncs)
			if err != nil {
				return err
			}
			options.Watches = plan.Watches
			options.Targets = plan.Targets
			options.Journal.Backlog = plan.Backlog
		}
		bridge, err := flags.kloverCloud(&options)
		if err != nil {
			return err
		}
		return a.runAgent(cmd.Context(), flags, options, bridge)
	}
	return cmd
}

func (a *app) runAgent(ctx context.Context, flags *agentFlags, options agent.Options, bridge *klovercloud.Bridge) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", flags.listen)
	if err != nil {
		return usageErrorf("--listen: %v", err)
	}
	defer func() { _ = listener.Close() }()
	cluster, err := a.connect(ctx)
	if err != nil {
		return err
	}
	defer cluster.Close()
	service, err := agent.Open(ctx, cluster, options)
	if err != nil {
		return adviseOnFullDisk(err)
	}
	defer service.Close()
	pages := console.New(service, console.Options{})
	defer pages.Close()
	service.Mount("/", pages)
	secure, err := flags.tlsFor(ctx, service, listener)
	if err != nil {
		return err
	}
	if flags.metrics != "" {
		stop, err := serveAgentMetrics(ctx, flags.metrics, service, options.Log)
		if err != nil {
			return err
		}
		defer stop()
	}
	if bridge != nil {
		stop, err := bridge.Attach(ctx, service)
		if err != nil {
			return err
		}
		defer stop()
	}
	scheme := "https://"
	if secure == nil {
		scheme = "http://"
	}
	options.Log.Info("listening", "url", scheme+listener.Addr().String(), "cluster", service.Cluster(), "version", options.Version)
	defer context.AfterFunc(ctx, func() { options.Log.Info("stopping; running jobs may finish", "grace", options.Grace.String()) })()
	if err := service.Serve(ctx, listener, secure); err != nil {
		return err
	}
	options.Log.Info("stopped")
	return nil
}

// tlsFor returns nil for plain HTTP, which is the default only on a loopback address, where tokens do not leave the machine.
func (f *agentFlags) tlsFor(ctx context.Context, service *agent.Agent, listener net.Listener) (*tls.Config, error) {
	switch {
	case f.certFile != "":
		secure, err := agent.TLSFromFiles(f.certFile, f.keyFile)
		if err != nil {
			return nil, usageErrorf("--tls-cert: %v", err)
		}
		return secure, nil
	case f.plain, len(f.tlsNames) == 0 && listener.Addr().(*net.TCPAddr).IP.IsLoopback():
		return nil, nil
	}
	return service.OwnTLS(ctx, f.tlsNames)
}

func serveAgentMetrics(ctx context.Context, address string, service *agent.Agent, log *slog.Logger) (stop func(), err error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, usageErrorf("--metrics: %v", err)
	}
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", service.Metrics())
	server := &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }() // it returns only when stop closes the server
	log.Info("serving metrics", "url", "http://"+listener.Addr().String()+"/metrics")
	return func() { _ = server.Close() }, nil
}
