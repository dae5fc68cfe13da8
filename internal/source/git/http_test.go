package git

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/landfall-dev/landfall/internal/source/endpoint"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/test/env/gitserver"
)

const token = "s3cret/token"

func password(text *string) func() (string, error) {
	return func() (string, error) { return *text, nil }
}

func TestExplicitCredentials(t *testing.T) {
	t.Parallel()
	s := gitserver.Start(t, gitserver.Options{Username: "ada", Password: token, TLS: true})
	id, ctx, mounted := s.Commit(files{"a": "1"}), t.Context(), "expired-token"
	with := func(userinfo string) string { return strings.Replace(s.URL, "://", "://"+userinfo+"@", 1) }
	trusting := endpoint.Auth{CAFile: s.CAFile}

	wantError(t, errorOf(opened(t, s.URL, endpoint.Auth{}).Head(ctx, "")), "give the server's CA")
	wantError(t, errorOf(opened(t, s.URL, trusting).Head(ctx, "")), "401 Unauthorized; the repository needs a token")
	wantError(t, errorOf(opened(t, with("ada:wrong"), trusting).Head(ctx, "")), s.URL+": the server answered 401 Unauthorized; check the")
	wantFiles(t, opened(t, with("ada:s3cret%2Ftoken"), trusting), id, files{"a": "1"})

	r := opened(t, with("job:other"), endpoint.Auth{CAFile: s.CAFile, Username: "ada", Password: password(&mounted)})
	wantError(t, errorOf(r.Head(ctx, "")), "401")
	mounted = token + "\n"
	wantFiles(t, r, id, files{"a": "1"})
}

func TestTheUsersOwnCredentials(t *testing.T) {
	s := gitserver.Start(t, gitserver.Options{Username: "x-access-token", Password: token})
	id, origin := s.Commit(files{"a": "1"}), strings.TrimSuffix(s.URL, "/repo.git")
	for name, logIn := range map[string]func(t *testing.T, home, checkout string){
		"helper": func(t *testing.T, home, _ string) {
			writeFile(t, home+"/.gitconfig", "[credential]\nhelper = store --file="+home+"/stored\n")
			writeFile(t, home+"/stored", strings.Replace(origin, "://", "://x-access-token:s3cret%2Ftoken@", 1)+"\n")
		},
		"extraheader": func(t *testing.T, _, checkout string) {
			encoded := base64.StdEncoding.EncodeToString([]byte("x-access-token:" + token))
			gitIn(t, checkout, "config", "http."+origin+"/.extraheader", "AUTHORIZATION: basic "+encoded)
		},
		"netrc": func(t *testing.T, home, _ string) {
			writeFile(t, home+"/.netrc", "machine other login a password b\n# a comment\nmachine 127.0.0.1\n login x-access-token password "+token)
		},
		"job": func(t *testing.T, _, _ string) { t.Setenv("GITHUB_SERVER_URL", origin) },
	} {
		t.Run(name, func(t *testing.T) {
			home, checkout := newUser(t), t.TempDir()
			gitIn(t, checkout, "init", "--quiet")
			// A job's token is not for any other host than its own.
			t.Setenv("GITHUB_TOKEN", token)
			t.Setenv("GITHUB_SERVER_URL", "")
			ambient := endpoint.Auth{Ambient: true, Checkout: checkout}
			wantError(t, errorOf(opened(t, s.URL, ambient).Head(t.Context(), "")), "set LANDFALL_SOURCE_PASSWORD")
			logIn(t, home, checkout)
			wantError(t, errorOf(opened(t, s.URL, endpoint.Auth{Checkout: checkout}).Head(t.Context(), "")), "401")
			if err := opened(t, s.URL, ambient).FastForward(t.Context(), name, id); err != nil || s.Head(name) != id {
				t.Errorf("the push failed: %v", err)
			}
			// Without a checkout, the current folder's config does not count.
			t.Chdir(checkout)
			if _, err := opened(t, s.URL, endpoint.Auth{Ambient: true}).Head(t.Context(), ""); (err != nil) != (name == "extraheader") {
				t.Errorf("without a checkout: %v", err)
			}
		})
	}
}

func TestARedirectKeepsCredentialsAtTheirOrigin(t *testing.T) {
	s, secret := gitserver.Start(t, gitserver.Options{}), token
	writeFile(t, filepath.Join(newUser(t), ".gitconfig"), "[http]\nextraheader = Private-Token: "+token+"\n")
	id := s.Commit(files{"a": "1"})
	other := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization")+r.Header.Get("Private-Token") != "" {
			t.Errorf("%s %s carries credentials to another origin", r.Method, r.URL)
		}
		s.ServeHTTP(w, r)
	})
	home := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, given, _ := r.BasicAuth()
		name, rest, _ := strings.Cut(r.URL.RequestURI()[1:], "/")
		switch {
		case given != token || r.Header.Get("Private-Token") != token:
			w.WriteHeader(http.StatusUnauthorized)
		case name == "repo.git":
			s.ServeHTTP(w, r)
		default:
			http.Redirect(w, r, map[string]string{"moved": other}[name]+"/repo.git/"+rest, http.StatusMovedPermanently)
		}
	})
	for _, name := range []string{"renamed", "moved"} {
		wantFiles(t, opened(t, home+"/"+name, endpoint.Auth{Ambient: true, Password: password(&secret)}), id, files{"a": "1"})
	}
}

func TestBadServers(t *testing.T) {
	t.Parallel()
	secret, id := token, strings.Repeat("1", 40)
	packet := func(line string) string { return fmt.Sprintf("%04x%s", len(line)+4, line) }
	refs := packet(id+" HEAD\x00side-band-64k\n") + "0000"
	const hang = "\x00hang"
	for _, c := range []struct{ contentType, listing, answer, want string }{
		{contentType: "text/html", listing: "<p>Sign in", want: "did not answer as a Git server"},
		{listing: "<p>Sign in", want: "not in Git's protocol"},
		{listing: packet("ERR bad\x1btoken " + token + "\n"), want: "the server refused: bad token ***"},
		{listing: packet(id + id[:24] + " HEAD\x00object-format=sha256\n"), want: "SHA-256"},
		{listing: refs, answer: packet("NAK\n") + packet("\x02counting") + packet("\x03disk full"), want: "the server refused: disk full"},
		{listing: refs, answer: packet("NAK\n") + packet("\x01PACK\x00\x00\x00\x02\x00\x00\x00\x01"), want: "cut short"},
		{listing: hang, want: "did not answer for"},
		{listing: refs[:20] + hang, want: "did not answer for"},
		{listing: refs, answer: packet("NAK\n") + packet("\x01PACK") + hang, want: "did not answer for"},
	} {
		r := opened(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", cmp.Or(c.contentType, "application/x-git-upload-pack-advertisement"))
			body, hangs := strings.CutSuffix(map[string]string{"GET": c.listing, "POST": c.answer}[r.Method], hang)
			if body != "" {
				fmt.Fprint(w, body)
				w.(http.Flusher).Flush()
			}
			if hangs {
				<-t.Context().Done()
			}
		}), endpoint.Auth{Password: password(&secret)})
		if strings.HasSuffix(c.listing+c.answer, hang) {
			r.guard.Silence = 200 * time.Millisecond
		}
		_, err := r.Fetch(t.Context(), id)
		if wantError(t, err, c.want); errors.Is(err, context.DeadlineExceeded) || errors.Is(err, kube.ErrInvalid) {
			t.Errorf("%v can pass for a rollout's timeout or a bad commit", err)
		}
	}
}

func TestAServerThatNeverFinishes(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	url := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/interrupted") {
			cancel()
		}
		<-r.Context().Done()
	})
	r := opened(t, url, endpoint.Auth{})
	r.guard.Total = 50 * time.Millisecond
	wantError(t, errorOf(r.Head(ctx, "")), "longer than the limit of 50ms")
	if _, err := opened(t, url+"/interrupted", endpoint.Auth{}).Head(ctx, ""); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v after an interrupt", err)
	}
}
