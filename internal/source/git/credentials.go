package git

import (
	"cmp"
	"context"
	"iter"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/landfall-dev/landfall/internal/source/endpoint"
)

// credentials yields the headers to try, in order. It finds each only once those before it have been refused.
func (s *httpServer) credentials(ctx context.Context) iter.Seq2[http.Header, error] {
	return func(yield func(http.Header, error) bool) {
		for _, values := range s.config.headers {
			for _, value := range values {
				s.guard.Hide(value[strings.LastIndex(value, " ")+1:])
			}
		}
		with := func(login *endpoint.Login) http.Header {
			header := s.config.headers.Clone()
			if login != nil {
				header.Set("Authorization", s.guard.Basic(*login))
			}
			return header
		}
		// An explicit password wins over the URL's, since GitLab CI puts a token there that may not push.
		login, err := s.auth.Login()
		if login != nil && s.auth.Username == "" {
			if _, hasPassword := s.inURL.Password(); !hasPassword {
				login.Username = cmp.Or(s.inURL.Username(), login.Username)
			}
		}
		if login != nil || err != nil {
			yield(with(login), err)
			return
		}
		if s.accepted != nil && !yield(s.accepted, nil) {
			return
		}
		if s.inURL != nil {
			password, _ := s.inURL.Password()
			login = &endpoint.Login{Username: s.inURL.Username(), Password: password}
		}
		if !yield(with(login), nil) || !s.auth.Ambient {
			return
		}
		for _, find := range []func() *endpoint.Login{
			func() *endpoint.Login { return netrcLogin(s.address.Hostname()) },
			func() *endpoint.Login { return s.helperLogin(ctx) },
			func() *endpoint.Login { return endpoint.JobLogin(s.address) },
		} {
			if login := find(); login != nil && !yield(with(login), nil) {
				return
			}
		}
	}
}

// httpConfig is what counts of Git's http.* settings.
type httpConfig struct {
	headers http.Header
	caFile  string
}

// readHTTPConfig asks Git, which knows the includes and how a URL matches. actions/checkout leaves its token in http.extraheader.
func readHTTPConfig(ctx context.Context, auth endpoint.Auth, address *url.URL) *httpConfig {
	config := &httpConfig{headers: http.Header{}}
	if !auth.Ambient {
		return config
	}
	header, _ := runGit(ctx, auth.Checkout, "", "config", "--get-urlmatch", "http.extraheader", address.String())
	if name, value, found := strings.Cut(header, ":"); found {
		config.headers.Set(strings.TrimSpace(name), strings.TrimSpace(value))
	}
	caFile, _ := runGit(ctx, auth.Checkout, "", "config", "--type=path", "--get-urlmatch", "http.sslcainfo", address.String())
	config.caFile = cmp.Or(os.Getenv("GIT_SSL_CAINFO"), caFile)
	return config
}

// helperLogin asks Git's credential helpers, and never the terminal.
func (s *httpServer) helperLogin(ctx context.Context) *endpoint.Login {
	address := *s.address
	if s.inURL != nil {
		address.User = url.User(s.inURL.Username())
	}
	answer, err := runGit(ctx, s.auth.Checkout, "url="+address.String()+"\n\n", "credential", "fill")
	fields := map[string]string{}
	for line := range strings.SplitSeq(answer, "\n") {
		key, value, _ := strings.Cut(line, "=")
		fields[key] = value
	}
	if err != nil || fields["password"] == "" {
		return nil
	}
	return &endpoint.Login{Username: fields["username"], Password: fields["password"]}
}

func netrcLogin(host string) *endpoint.Login {
	home, err := os.UserHomeDir()
	if err != nil {
		return nil
	}
	content, _ := os.ReadFile(filepath.Join(home, ".netrc"))
	return parseNetrc(string(content), host)
}

// parseNetrc passes over the default entry, which would be sent to any host.
func parseNetrc(content, host string) *endpoint.Login {
	var words []string
	for line := range strings.Lines(content) {
		if !strings.HasPrefix(strings.TrimSpace(line), "#") {
			words = append(words, strings.Fields(line)...)
		}
	}
	var login endpoint.Login
	matches := false
	for ; len(words) >= 2 && words[0] != "default"; words = words[2:] {
		switch words[0] {
		case "machine":
			login, matches = endpoint.Login{}, strings.EqualFold(words[1], host)
		case "login":
			login.Username = words[1]
		case "password":
			login.Password = words[1]
		}
		if matches && login.Username != "" && login.Password != "" {
			return &login
		}
	}
	return nil
}
