// Package relay stands between a client and an API server, to count requests and to add faults and distance.
package relay

import (
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
)

// Request is what a Relay remembers of one request.
type Request struct {
	Method string
	Path   string
	Query  url.Values
	Watch  bool
}

// Relay is an HTTPS reverse proxy on loopback. It passes each caller's own token on.
type Relay struct {
	upstream  *rest.Config
	authority []byte
	link      *link
	server    *http.Server
	proxy     *httputil.ReverseProxy
	transport transport

	mu        sync.Mutex
	requests  []Request
	intercept func(http.ResponseWriter, *http.Request, http.Handler)
}

// Listen starts a relay to the API server that upstream names.
func Listen(upstream *rest.Config) (*Relay, error) {
	target, err := url.Parse(upstream.Host)
	if err != nil {
		return nil, err
	}
	trust, err := rest.TLSConfigFor(upstream)
	if err != nil {
		return nil, err
	}
	chain, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	if err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	quiet := log.New(io.Discard, "", 0) // tests break connections on purpose, so that is not worth logging
	r := &Relay{upstream: rest.CopyConfig(upstream), authority: chain, link: newLink(listener), transport: transport{
		http2: &http.Transport{TLSClientConfig: trust.Clone(), DisableCompression: true, ForceAttemptHTTP2: true},
		http1: &http.Transport{TLSClientConfig: trust.Clone(), DisableCompression: true},
	}}
	r.proxy = &httputil.ReverseProxy{
		Rewrite:       func(p *httputil.ProxyRequest) { p.SetURL(target) },
		Transport:     r.transport,
		FlushInterval: -1,
		ErrorLog:      quiet,
		// Drop the connection when the API server is down. A client that talked to it directly would get no 502.
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	}
	r.server = &http.Server{
		Handler:   http.HandlerFunc(r.serve),
		TLSConfig: &tls.Config{Certificates: []tls.Certificate{pair}},
		ErrorLog:  quiet,
	}
	go func() { _ = r.server.ServeTLS(r.link, "", "") }()
	return r, nil
}

func (r *Relay) serve(w http.ResponseWriter, req *http.Request) {
	query := req.URL.Query()
	watch := query.Get("watch") == "true" || query.Get("watch") == "1"
	r.mu.Lock()
	r.requests = append(r.requests, Request{Method: req.Method, Path: req.URL.Path, Query: query, Watch: watch})
	intercept := r.intercept
	r.mu.Unlock()
	if intercept != nil {
		intercept(w, req, r.proxy)
		return
	}
	r.proxy.ServeHTTP(w, req)
}

// Config returns the upstream configuration, routed through the relay.
func (r *Relay) Config() *rest.Config { return r.Route(r.upstream) }

// Route returns a copy of another user's configuration, routed through the relay.
func (r *Relay) Route(config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	config.Host = "https://" + r.link.Addr().String()
	config.TLSClientConfig = rest.TLSClientConfig{CAData: r.authority}
	return config
}

// Requests returns the requests since the last Reset, intercepted ones included, in order of arrival.
func (r *Relay) Requests() []Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.requests)
}

// Reset forgets the requests so far.
func (r *Relay) Reset() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.requests = nil
}

// Intercept hands every later request to handle, concurrently; next reaches the API server. Nil ends it.
// To lose a reply, serve next into an httptest.ResponseRecorder and panic with http.ErrAbortHandler.
func (r *Relay) Intercept(handle func(w http.ResponseWriter, r *http.Request, next http.Handler)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.intercept = handle
}

// Cut resets every connection, and each new one until Restore.
func (r *Relay) Cut() { r.link.set(cut) }

// Stall keeps old and new connections open, but passes no byte until Restore.
func (r *Relay) Stall() { r.link.set(stalled) }

// Restore ends a Cut or a Stall.
func (r *Relay) Restore() { r.link.set(flowing) }

// Abandon silences the open connections for good, as a NAT that forgot them would. New connections work.
func (r *Relay) Abandon() { r.link.abandon() }

// Close ends the relay and all its connections.
func (r *Relay) Close() {
	r.Cut()
	_ = r.server.Close()
	r.transport.http1.CloseIdleConnections()
	r.transport.http2.CloseIdleConnections()
}

// transport keeps upgrades (exec, port-forward) off HTTP/2, which has none.
type transport struct{ http1, http2 *http.Transport }

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Header.Get("Upgrade") != "" {
		return t.http1.RoundTrip(req)
	}
	return t.http2.RoundTrip(req)
}
