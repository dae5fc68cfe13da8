package cli

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/landfall-dev/landfall/internal/agent"
	"github.com/landfall-dev/landfall/internal/app/events/journal"
	"github.com/landfall-dev/landfall/internal/app/project"
	"github.com/landfall-dev/landfall/internal/console"
	"github.com/landfall-dev/landfall/kube"
)

func newUI(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Serve the web console on this machine",
		Long: `Serves the console on loopback, as the user of your kubeconfig, and prints a link that signs one
browser in. Nothing is installed in the cluster. Jobs and changes are kept until the command ends.
With -n, the link opens that namespace, and only its changes are recorded.
With a landfall.yaml, the console also shows its environments, and what could be promoted.`,
		Example: `  landfall ui
  landfall ui -n shop --listen 127.0.0.1:8080
  landfall ui --file deploy/landfall.yaml`,
		Args: cobra.NoArgs,
	}
	listen := cmd.Flags().String("listen", "127.0.0.1:0", "a loopback `ADDRESS`; port 0 is any free one")
	file := cmd.Flags().StringP("file", "f", project.FileName, "the `FILE` that names the environments, or its folder")
	refuseRepeats(cmd, "file")
	_ = cmd.MarkFlagFilename("file", "yaml", "yml")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		shown, err := a.projectForUI(*file, cmd.Flags().Changed("file"))
		if err != nil {
			return err
		}
		// SIGHUP means that the terminal was closed. The temporary state must be removed then too, as after Ctrl-C.
		ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGHUP)
		defer stop()
		listener, err := listenOnLoopback(ctx, *listen)
		if err != nil {
			return err
		}
		defer func() { _ = listener.Close() }()
		cluster, err := a.connect(ctx)
		if err != nil {
			return err
		}
		defer cluster.Close()
		return a.serveUI(ctx, cluster, listener, shown)
	}
	return cmd
}

// projectForUI refuses a broken file only if the user asked for it.
func (a *app) projectForUI(file string, isNamed bool) (*console.Project, error) {
	// As with deploy, --context chooses the console's own cluster, and says nothing against the contexts in the file.
	shown := &console.Project{File: file, IsNamed: isNamed, Connect: a.connectToEarlier}
	flags := a.connection
	shown.Flags = givenFlags("--kubeconfig", *flags.KubeConfig, "-n", *flags.Namespace)
	shown.ClusterFlags = givenFlags("--context", *flags.Context, "--cluster", *flags.ClusterName, "--server", *flags.APIServer)
	if !isNamed {
		return shown, nil
	}
	if file == "" {
		return nil, usageErrorf("--file is empty")
	}
	shown.Flags = append([]string{"--file", file}, shown.Flags...)
	_, err := project.Read(file)
	return shown, err
}

// givenFlags takes names and values, and leaves out the flags without a value.
func givenFlags(pairs ...string) (words []string) {
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			words = append(words, pair...)
		}
	}
	return words
}

func listenOnLoopback(ctx context.Context, address string) (net.Listener, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, usageErrorf("--listen: %v", err)
	}
	if host == "" || host == "localhost" {
		host = "127.0.0.1"
	}
	if !net.ParseIP(host).IsLoopback() {
		return nil, usageErrorf("--listen: %s is not a loopback address, and the console acts with your credentials; "+
			"to share one, run 'landfall agent'", host)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, usageErrorf("--listen: %v", err)
	}
	return listener, nil
}

func (a *app) serveUI(ctx context.Context, cluster *kube.Cluster, listener net.Listener, shown *console.Project) error {
	watches, err := console.CommonWatches(ctx, cluster, a.namespaceFlag())
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "landfall-ui-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	service, err := agent.Open(ctx, cluster, agent.Options{
		Local: true, Journal: journal.Options{Dir: dir}, Watches: watches, Grace: time.Second, Version: currentVersion(),
		Log: slog.New(slog.NewTextHandler(a.err, &slog.HandlerOptions{Level: slog.LevelError})),
	})
	if err != nil {
		return err
	}
	defer service.Close()
	first := "/"
	if namespace := a.namespaceFlag(); namespace != "" {
		first += "?namespace=" + url.QueryEscape(namespace)
	}
	var pages *console.Console
	shown.Home = console.Identify(ctx, cluster)
	pages = console.New(service, console.Options{
		Cluster: a.contextName(cluster), Address: listener.Addr().String(), Project: shown,
		LinkUsed: func() { fmt.Fprintf(a.err, "A browser has signed in. For another one: %s\n", pages.Link(first)) },
	})
	defer pages.Close()
	service.Mount("/", pages)
	fmt.Fprintln(a.err, "Open this link, which works once. Ctrl-C stops the console.")
	fmt.Fprintln(a.out, pages.Link(first))
	return service.Serve(ctx, listener, nil)
}

// contextName returns the name by which the user knows the cluster.
func (a *app) contextName(cluster *kube.Cluster) string {
	raw, _ := a.connection.ToRawKubeConfigLoader().RawConfig() // connect has read it
	return cmp.Or(*a.connection.APIServer, *a.connection.ClusterName, *a.connection.Context, raw.CurrentContext, cluster.Config().Host)
}
