package cli

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/spf13/cobra"

	"github.com/landfall-dev/landfall/internal/app/syncer"
	"github.com/landfall-dev/landfall/internal/app/webhook"
	"github.com/landfall-dev/landfall/internal/cli/terminal"
)

const syncSecretVariable = "LANDFALL_SYNC_SECRET"

// syncServers are the webhook and the metrics of a sync. They have an address each, since only the first is made public.
type syncServers struct {
	webhookAddress, metricsAddress, secretFile string

	webhook, metrics net.Listener
	registry         *prometheus.Registry
	servers          []*http.Server
}

func addSyncServerFlags(cmd *cobra.Command) *syncServers {
	s := &syncServers{}
	cmd.Flags().StringVar(&s.webhookAddress, "listen", "", "take GitHub's and GitLab's webhooks at this `ADDRESS`, such as :8080")
	cmd.Flags().StringVar(&s.secretFile, "webhook-secret-file", "", "read the webhooks' secret from `FILE`, and not $"+syncSecretVariable)
	cmd.Flags().StringVar(&s.metricsAddress, "metrics", "", "serve Prometheus metrics at this `ADDRESS`, such as :9090")
	return s
}

// secret is read for each request, so that a mounted Secret can be rotated.
func (s *syncServers) secret() (string, error) {
	secret := os.Getenv(syncSecretVariable)
	if s.secretFile != "" {
		content, err := os.ReadFile(s.secretFile)
		if err != nil {
			return "", err
		}
		secret = string(content)
	}
	secret = strings.TrimSpace(secret)
	if secret == "" {
		return "", errors.New("the webhooks' secret is empty; set " + syncSecretVariable + ", or name a file with --webhook-secret-file")
	}
	return secret, nil
}

// open takes the addresses, so that one in use is an error before anything is written.
func (s *syncServers) open(ctx context.Context, options *syncer.Options) (err error) {
	if s.webhookAddress == "" && s.secretFile != "" {
		return usageErrorf("--webhook-secret-file needs --listen ADDRESS")
	}
	if s.webhookAddress != "" {
		if _, err := s.secret(); err != nil {
			return usageErrorf("--listen: %v", err)
		}
		s.webhook, err = new(net.ListenConfig).Listen(ctx, "tcp", s.webhookAddress)
		if err != nil {
			return usageErrorf("--listen: %v", err)
		}
	}
	if s.metricsAddress != "" {
		s.metrics, err = new(net.ListenConfig).Listen(ctx, "tcp", s.metricsAddress)
		if err != nil {
			s.close()
			return usageErrorf("--metrics: %v", err)
		}
		s.registry = prometheus.NewRegistry()
		s.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
		options.Metrics = syncer.NewMetrics(s.registry)
	}
	return nil
}

func (s *syncServers) serve(log *terminal.Stream, wake func()) {
	start := func(listener net.Listener, handler http.Handler) {
		server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute}
		s.servers = append(s.servers, server)
		go func() { _ = server.Serve(listener) }() // it returns only when the server is closed
	}
	if s.webhook != nil {
		start(s.webhook, webhook.RotatingHandler(s.secret, wake))
		log.Line("webhooks are taken at http://" + s.webhook.Addr().String() + "/")
	}
	if s.metrics != nil {
		routes := http.NewServeMux()
		routes.Handle("GET /metrics", promhttp.HandlerFor(s.registry, promhttp.HandlerOpts{}))
		start(s.metrics, routes)
		log.Line("metrics are at http://" + s.metrics.Addr().String() + "/metrics")
	}
}

func (s *syncServers) close() {
	for _, server := range s.servers {
		_ = server.Close()
	}
	for _, listener := range []net.Listener{s.webhook, s.metrics} {
		if listener != nil {
			_ = listener.Close() // a server may have closed it
		}
	}
}
