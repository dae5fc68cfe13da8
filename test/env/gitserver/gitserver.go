// Package gitserver gives a test a Git repository, served on loopback by Git's own http-backend.
package gitserver

import (
	"bytes"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
)

// Options say how the repository is served. The zero value is plain HTTP, open to all.
type Options struct {
	// Username and Password are required of every request if Password is set.
	Username, Password string
	TLS                bool
}

// Server is a bare repository whose default branch is main. It starts empty, and takes pushes.
type Server struct {
	// URL and FileURL both lead to the repository, which is in Dir.
	URL, FileURL, Dir string
	// CAFile holds the server's certificate if it uses TLS.
	CAFile string

	t        testing.TB
	program  string
	options  Options
	away     atomic.Bool
	requests atomic.Int64
	http     *httptest.Server
	commits  sync.Mutex
}

// Start serves a new repository until the test ends. It skips the test if Git is not installed.
func Start(t testing.TB, options Options) *Server {
	t.Helper()
	program, err := exec.LookPath("git")
	if err != nil {
		t.Skip("git is not installed")
	}
	root := t.TempDir()
	s := &Server{t: t, program: program, options: options, Dir: filepath.Join(root, "repo.git")}
	s.check(os.Mkdir(s.Dir, 0o755))
	s.Git("init", "--quiet", "--bare", "--template=", "--initial-branch=main")
	s.Git("config", "http.receivepack", "true")
	s.Git("config", "receive.autogc", "false")

	s.http = httptest.NewUnstartedServer(s)
	s.http.Listener = listener{s.http.Listener, &s.away}
	s.http.Config.ErrorLog = log.New(io.Discard, "", 0)
	if options.TLS {
		s.http.StartTLS()
		s.CAFile = filepath.Join(root, "ca.pem")
		s.check(os.WriteFile(s.CAFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.http.Certificate().Raw}), 0o644))
	} else {
		s.http.Start()
	}
	t.Cleanup(s.http.Close)
	s.URL, s.FileURL = s.http.URL+"/repo.git", "file://"+filepath.ToSlash(s.Dir)
	return s
}

// Stop cuts every connection, and resets new ones. The port stays taken, so that no other test can get it before Restart.
func (s *Server) Stop() {
	s.away.Store(true)
	s.http.CloseClientConnections()
}

// Restart serves again at the same URL.
func (s *Server) Restart() { s.away.Store(false) }

// Requests counts the requests so far.
func (s *Server) Requests() int { return int(s.requests.Load()) }

// ServeHTTP lets a test put a handler of its own in front of the repository, which is at /repo.git.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.requests.Add(1)
	username, password, _ := r.BasicAuth()
	if s.options.Password != "" && (username != s.options.Username || password != s.options.Password) {
		w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
		http.Error(w, "wrong credentials", http.StatusUnauthorized)
		return
	}
	// CGI needs the body's length, which Git leaves out of a large push.
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
	backend := cgi.Handler{
		Path: s.program, Args: []string{"http-backend"}, Dir: s.Dir, Stderr: io.Discard, Logger: log.New(io.Discard, "", 0),
		Env: append(Environment(), "GIT_PROJECT_ROOT="+filepath.Dir(s.Dir), "GIT_HTTP_EXPORT_ALL=1"),
	}
	backend.ServeHTTP(w, r)
}

func (s *Server) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

type listener struct {
	net.Listener
	away *atomic.Bool
}

func (l listener) Accept() (net.Conn, error) {
	for {
		connection, err := l.Listener.Accept()
		if err != nil || !l.away.Load() {
			return connection, err
		}
		_ = connection.(*net.TCPConn).SetLinger(0)
		_ = connection.Close()
	}
}
