package chart

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"oras.land/oras-go/v2/registry/remote/retry"

	"github.com/landfall-dev/landfall/internal/source/endpoint"
)

const (
	answerTimeout   = 30 * time.Second
	downloadTimeout = 5 * time.Minute
	userAgent       = "landfall"
)

func newTransport(config *tls.Config) *http.Transport {
	return &http.Transport{
		Proxy:                 checkedProxy,
		DialContext:           (&net.Dialer{Timeout: answerTimeout, ControlContext: checkDial}).DialContext,
		TLSClientConfig:       config,
		TLSHandshakeTimeout:   answerTimeout,
		ResponseHeaderTimeout: answerTimeout,
		ForceAttemptHTTP2:     true,
	}
}

// newHTTPClient returns a client that tries three times if the server is busy or silent.
func newHTTPClient(transport http.RoundTripper) *http.Client {
	policy := &retry.GenericPolicy{Retryable: retry.DefaultPredicate, Backoff: retry.DefaultBackoff, MaxWait: 3 * time.Second, MaxRetry: 2}
	return &http.Client{
		Transport:     &retry.Transport{Base: transport, Policy: func() retry.Policy { return policy }},
		CheckRedirect: endpoint.CheckRedirect,
		Timeout:       downloadTimeout,
	}
}

// originOf returns a URL's scheme, host and port in a form that can be compared.
func originOf(address *url.URL) string {
	port := cmp.Or(address.Port(), map[string]string{"http": "80", "https": "443"}[address.Scheme])
	return address.Scheme + "://" + net.JoinHostPort(strings.ToLower(address.Hostname()), port)
}

// parseHTTP never returns Go's own error, which quotes the password.
func parseHTTP(raw string) (*url.URL, error) {
	address, err := url.Parse(raw)
	switch {
	case err != nil:
		return nil, badSource("the URL is not valid; a password's special characters must be percent-encoded")
	case address.Scheme != "http" && address.Scheme != "https" || address.Host == "":
		return nil, badSource("the URL must start with https://, http:// or oci://, and a host")
	}
	// JoinPath would make an empty path a relative one.
	address.Path = cmp.Or(address.Path, "/")
	return address, nil
}

// shownURL returns a reference without the parts that can be secret: user, password and query.
func shownURL(raw string) string {
	if !strings.Contains(raw, ":") {
		return raw
	}
	name, digest, pinned := strings.Cut(raw, "@sha256:")
	if pinned && isOCI(raw) && !strings.ContainsAny(digest, "@/?") {
		return shownURL(name) + "@sha256:" + digest
	}
	address, err := url.Parse(raw)
	if err == nil && address.Host != "" && address.Path != "" && !strings.Contains(address.Path+address.Fragment, "@") {
		return address.Scheme + "://" + address.Host + address.EscapedPath()
	}
	// A password with an unescaped character hides where the host starts, so all that comes before the last @ goes.
	scheme, rest, hasScheme := strings.Cut(raw, "://")
	if hasScheme && !strings.ContainsAny(scheme, ":@") {
		scheme += "://"
	} else {
		scheme, rest = "", raw
	}
	rest, _, _ = strings.Cut(rest[strings.LastIndex(rest, "@")+1:], "?")
	return scheme + rest
}

// statusError describes an answer other than 200. The hint says how to give credentials.
func statusError(status int, loginHint string) error {
	answer := fmt.Sprintf("the server answered %d %s", status, http.StatusText(status))
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return badSource("%s; %s", answer, loginHint)
	case http.StatusNotFound, http.StatusGone:
		return badSource("%s", answer)
	}
	return errors.New(answer)
}

// networkError drops the wrapper that quotes the whole URL. It also keeps a slow server from passing for a rollout's timeout.
func networkError(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.New("the server did not answer in time")
	}
	failed, isRequest := errors.AsType[*url.Error](err)
	if isRequest {
		return failed.Err
	}
	return err
}

func readUpTo(source io.Reader, limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(source, limit+1))
	if int64(len(data)) > limit {
		return nil, tooLarge(limit)
	}
	return data, err
}

func tooLarge(limit int64) error {
	return badSource("it is larger than the limit of %d MiB", limit>>20)
}
