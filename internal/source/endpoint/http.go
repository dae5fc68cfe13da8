package endpoint

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"
)

// UserAgent is how Landfall names itself to a server.
const UserAgent = "landfall"

const maxRedirects = 10

// Dial opens a connection that fails once it has been silent for too long.
func (g *Guard) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	connection, err := (&net.Dialer{Timeout: g.Silence}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return watched{connection, g.Silence}, nil
}

type watched struct {
	net.Conn
	silence time.Duration
}

func (c watched) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.silence))
	return c.Conn.Read(p)
}

func (c watched) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.silence))
	return c.Conn.Write(p)
}

// Client returns a client for one operation, after which the caller closes its idle connections.
func (g *Guard) Client(caFile string) (*http.Client, error) {
	config := &tls.Config{}
	if caFile != "" {
		certificates, err := os.ReadFile(caFile)
		if err != nil {
			return nil, fmt.Errorf("cannot read the CA file: %w", err)
		}
		config.RootCAs, err = x509.SystemCertPool()
		if err != nil {
			config.RootCAs = x509.NewCertPool()
		}
		if !config.RootCAs.AppendCertsFromPEM(certificates) {
			return nil, fmt.Errorf("the CA file %s holds no certificate in PEM format", caFile)
		}
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DialContext: g.Dial, TLSClientConfig: config, ForceAttemptHTTP2: true}
	return &http.Client{Transport: transport, CheckRedirect: CheckRedirect}, nil
}

// harmlessHeaders follow a redirect to another origin. Any other may be a credential, since Git's config can add headers.
var harmlessHeaders = []string{"Accept", "Accept-Encoding", "Content-Type", "Range", "User-Agent"}

// CheckRedirect keeps credentials at their origin. Go alone would pass them to a subdomain or to another port.
func CheckRedirect(request *http.Request, via []*http.Request) error {
	if len(via) > maxRedirects {
		return fmt.Errorf("the server redirected more than %d times", maxRedirects)
	}
	if via[len(via)-1].URL.Scheme == "https" && request.URL.Scheme != "https" {
		return errors.New("the server redirected from HTTPS to plain HTTP")
	}
	// The referrer has the earlier URL's query, which may be a token.
	request.Header.Del("Referer")
	if !SameOrigin(request.URL, via[0].URL) {
		for name := range request.Header {
			if !slices.Contains(harmlessHeaders, name) {
				delete(request.Header, name)
			}
		}
	}
	return nil
}

// SameOrigin reports whether two URLs have the same scheme, host and port.
func SameOrigin(a, b *url.URL) bool {
	port := func(address *url.URL) string {
		return cmp.Or(address.Port(), map[string]string{"http": "80", "https": "443"}[address.Scheme])
	}
	return a.Scheme == b.Scheme && strings.EqualFold(a.Hostname(), b.Hostname()) && port(a) == port(b)
}

// IsLoopback reports whether a host, with or without a port, is this machine.
func IsLoopback(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}

// Answer describes a status in words of our own, since the server's may be anything.
func Answer(status int) string {
	return strings.TrimSpace(fmt.Sprintf("the server answered %d %s", status, http.StatusText(status)))
}
