package cli

import (
	"context"
	"crypto/rand"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/landfall-dev/landfall/internal/app/events/pipeline"
)

// userSecretKey returns the key for digests of Secret values. It is kept with the user's settings, so that whoever
// gets a copy of the state folder cannot test guesses against the digests. If there is nowhere to keep the key, the
// result is nil, and the feed uses a random key.
func userSecretKey() []byte {
	if key := os.Getenv("LANDFALL_DIGEST_KEY"); key != "" {
		return []byte(key)
	}
	dir, err := os.UserConfigDir()
	if err != nil {
		return nil
	}
	path := filepath.Join(dir, "landfall", "digest.key")
	if key, err := os.ReadFile(path); err == nil && len(key) > 0 {
		return key
	}
	key := []byte(rand.Text())
	if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, key, 0o600) != nil {
		return nil
	}
	return key
}

func (a *app) serveFeedMetrics(ctx context.Context, address string) (metrics *pipeline.Metrics, stop func(), err error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, nil, usageErrorf("--metrics: %v", err)
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	server := &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }() // it returns only when stop closes the server
	a.err.Line("metrics are at http://" + listener.Addr().String() + "/metrics")
	return pipeline.NewMetrics(registry), func() { _ = server.Close() }, nil
}
