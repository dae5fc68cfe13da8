package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/landfall-dev/landfall/internal/source/endpoint"
)

// httpServer is Git's smart HTTP. See gitprotocol-http.
type httpServer struct {
	address *url.URL
	inURL   *url.Userinfo
	auth    endpoint.Auth
	guard   *endpoint.Guard

	// config is the user's Git config for the address, once it has been read.
	config *httpConfig
	// accepted are the user's own credentials that last worked, so that a poll need not run a credential helper.
	accepted http.Header
}

func newHTTPServer(address *url.URL, auth endpoint.Auth, guard *endpoint.Guard) *httpServer {
	bare := *address
	bare.User = nil
	return &httpServer{address: &bare, inURL: address.User, auth: auth, guard: guard}
}

func (s *httpServer) connect(ctx context.Context, service string) (*conversation, error) {
	if s.config == nil {
		s.config = readHTTPConfig(ctx, s.auth, s.address)
	}
	client, err := s.guard.Client(cmp.Or(s.auth.CAFile, s.config.caFile))
	if err != nil {
		return nil, err
	}
	var bodies []io.Closer
	finish := func(err error) error {
		for _, body := range bodies {
			_ = body.Close()
		}
		client.CloseIdleConnections()
		return err
	}
	discovery := s.address.JoinPath("info/refs")
	discovery.RawQuery = "service=" + service
	listing, err := s.send(ctx, client, discovery.String(), service, nil)
	if err != nil {
		return nil, finish(err)
	}
	bodies = append(bodies, listing.Body)
	if !strings.HasPrefix(listing.Header.Get("Content-Type"), "application/x-"+service+"-advertisement") {
		return nil, finish(errors.New("the server did not answer as a Git server; check that this is the URL to clone from"))
	}
	ask := func(request []byte) (io.Reader, error) {
		// Reading to the end frees the connection for the second request, which goes where a redirect has led.
		_, _ = io.CopyN(io.Discard, listing.Body, 1024)
		answer, err := s.send(ctx, client, listing.Request.URL.ResolveReference(&url.URL{Path: "../" + service}).String(), service, request)
		if err != nil {
			return nil, err
		}
		bodies = append(bodies, answer.Body)
		return answer.Body, nil
	}
	return &conversation{refs: listing.Body, ask: ask, finish: finish}, nil
}

// send makes a request with each of the credentials in turn, until the server takes one.
func (s *httpServer) send(ctx context.Context, client *http.Client, address, service string, body []byte) (*http.Response, error) {
	var tried []http.Header
	var refusal error
	for credentials, err := range s.credentials(ctx) {
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(tried, func(old http.Header) bool { return maps.EqualFunc(old, credentials, slices.Equal) }) {
			continue
		}
		tried = append(tried, credentials)
		request, err := s.request(ctx, address, service, body, credentials)
		if err != nil {
			return nil, err
		}
		response, err := client.Do(request)
		if err != nil {
			return nil, err
		}
		if response.StatusCode == http.StatusOK {
			s.accepted = credentials
			return response, nil
		}
		refusal = s.statusError(response, len(credentials) > 0 || len(tried) > 1)
		_ = response.Body.Close()
		// GitHub answers 404 to a token that may not see a repository.
		isDenial := slices.Contains([]int{http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound}, response.StatusCode)
		if !isDenial || !endpoint.SameOrigin(response.Request.URL, s.address) {
			break
		}
	}
	return nil, refusal
}

func (s *httpServer) request(ctx context.Context, address, service string, body []byte, credentials http.Header) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if endpoint.SameOrigin(request.URL, s.address) {
		maps.Copy(request.Header, credentials)
	}
	// Some hosts serve Git's protocol only to an agent that starts with "git/".
	request.Header.Set("User-Agent", "git/2.0 ("+endpoint.UserAgent+")")
	request.Header.Set("Cache-Control", "no-cache")
	if body != nil {
		request.Method = http.MethodPost
		request.Header.Set("Content-Type", "application/x-"+service+"-request")
		request.Header.Set("Accept", "application/x-"+service+"-result")
	}
	return request, nil
}

func (s *httpServer) statusError(response *http.Response, hadCredentials bool) error {
	answer, status, at := endpoint.Answer(response.StatusCode), response.StatusCode, response.Request.URL
	switch {
	case !endpoint.SameOrigin(at, s.address):
		return fmt.Errorf("%s after a redirect to %s, to which no credentials are sent", answer, s.guard.Quote(at.Scheme+"://"+at.Host))
	case status == http.StatusNotFound:
		return fmt.Errorf("%s; the repository does not exist, or the credentials do not give access to it", answer)
	case status != http.StatusUnauthorized && status != http.StatusForbidden:
		return errors.New(answer)
	case hadCredentials:
		return fmt.Errorf("%s; check the credentials, and what they may do", answer)
	case s.auth.Ambient:
		return fmt.Errorf("%s; set LANDFALL_SOURCE_PASSWORD to a token, or log in with a Git credential helper", answer)
	}
	return fmt.Errorf("%s; the repository needs a token or a password", answer)
}
