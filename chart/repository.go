package chart

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/opencontainers/go-digest"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/landfall-dev/landfall/internal/base/filescope"
	"github.com/landfall-dev/landfall/internal/base/smallfile"
	"github.com/landfall-dev/landfall/internal/source/chartfiles"
)

// repository is an HTTP repository, as Helm's list has it. Helm's own client is not used: it cannot be interrupted, has no
// limits, and brings in a WebAssembly runtime for plugins.
type repository struct {
	Name               string `json:"name"`
	URL                string `json:"url"`
	Username           string `json:"username"`
	Password           string `json:"password"`
	CertFile           string `json:"certFile"`
	KeyFile            string `json:"keyFile"`
	CAFile             string `json:"caFile"`
	Insecure           bool   `json:"insecure_skip_tls_verify"`
	PassCredentialsAll bool   `json:"pass_credentials_all"`
}

// fromURL downloads an archive. Nothing states its digest, so it is not cached.
func (f *finder) fromURL(ctx context.Context, raw string) (*helmchart.Chart, error) {
	repo, address, err := f.repositoryAt(raw)
	if err != nil {
		return nil, err
	}
	packed, err := repo.get(ctx, address, f.limit())
	if err != nil {
		return nil, err
	}
	c, err := unpackIn(f.scope, packed)
	if err != nil && !strings.HasSuffix(address.Path, ".tgz") {
		return nil, fmt.Errorf("%w; for a repository, give its URL with --repo and the chart's name with --chart", err)
	}
	return c, err
}

func (f *finder) repositoryAt(raw string) (repository, *url.URL, error) {
	address, err := parseHTTP(raw)
	if err != nil {
		return repository{}, nil, err
	}
	list, err := f.listed()
	repo := list.at(address)
	if login := f.loginAt(address); login != (chartfiles.Login{}) {
		repo.Username, repo.Password = login.Username, login.Password
	}
	return repo, address, err
}

// fromRepositoryAt finds a chart by name in the HTTP repository or the registry's folder at a URL.
func (f *finder) fromRepositoryAt(ctx context.Context, raw, name, version string) (*helmchart.Chart, error) {
	if isOCI(raw) {
		return f.fromRegistry(ctx, strings.TrimRight(raw, "/")+"/"+name, version)
	}
	repo, _, err := f.repositoryAt(raw)
	if err != nil {
		return nil, fmt.Errorf("repository %s: %w", shownURL(raw), err)
	}
	return f.fromRepository(ctx, repo, name, version)
}

func (f *finder) fromRepository(ctx context.Context, repo repository, name, version string) (*helmchart.Chart, error) {
	entry, address, err := f.lookUp(ctx, repo, name, version)
	if err != nil {
		return nil, fmt.Errorf("repository %s: %w", shownURL(repo.URL), err)
	}
	if address.Scheme == "oci" {
		return f.fromRegistry(ctx, address.String(), "")
	}
	download := func() ([]byte, error) { return repo.get(ctx, address, f.limit()) }
	var packed []byte
	stated := digest.NewDigestFromEncoded(digest.SHA256, strings.ToLower(strings.TrimPrefix(entry.Digest, "sha256:")))
	if stated.Validate() == nil {
		packed, err = f.cache.fetch(stated, download)
	} else {
		packed, err = download()
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", shownURL(address.String()), err)
	}
	return unpackIn(f.scope, packed)
}

// lookUp returns the index's entry for a chart, and the address of its archive.
func (f *finder) lookUp(ctx context.Context, repo repository, name, version string) (indexEntry, *url.URL, error) {
	base, err := parseHTTP(repo.URL)
	if err != nil {
		return indexEntry{}, nil, err
	}
	index, err := f.indexOf(ctx, repo, base)
	if err != nil {
		return indexEntry{}, nil, fmt.Errorf("index.yaml: %w", err)
	}
	entry, err := chooseEntry(f.scope, index, name, version)
	if err != nil {
		return indexEntry{}, nil, err
	}
	address, err := url.Parse(entry.URLs[0])
	if err != nil {
		return indexEntry{}, nil, fmt.Errorf("index.yaml has no valid URL for version %q", entry.Version)
	}
	if !address.IsAbs() {
		address = base.JoinPath("/").ResolveReference(address)
		if address.RawQuery == "" && originOf(address) == originOf(base) {
			address.RawQuery = base.RawQuery
		}
	}
	return entry, address, nil
}

// indexOf downloads an index once, however many dependencies come from it.
func (f *finder) indexOf(ctx context.Context, repo repository, base *url.URL) ([]byte, error) {
	f.mu.Lock()
	download := f.indexes[repo]
	if download == nil {
		limit := int64(maxIndexBytes)
		if f.scope.IsConfined() {
			limit = maxConfinedIndexBytes
		}
		download = sync.OnceValues(func() ([]byte, error) { return f.counted(repo.get(ctx, base.JoinPath("index.yaml"), limit)) })
		f.indexes[repo] = download
	}
	f.mu.Unlock()
	return download()
}

// withLoginOf takes the user and the password of a URL, if it has them.
func (r repository) withLoginOf(address *url.URL) repository {
	if address.User != nil {
		r.Username = address.User.Username()
		r.Password, _ = address.User.Password()
	}
	return r
}

// get downloads one of the repository's files, which may be on another host.
func (r repository) get(ctx context.Context, address *url.URL, limit int64) ([]byte, error) {
	base, err := parseHTTP(r.URL)
	if err != nil {
		return nil, err
	}
	r = r.withLoginOf(base)
	transport, err := r.transport(base)
	if err != nil {
		return nil, err
	}
	defer transport.close()
	request := (&http.Request{Method: http.MethodGet, URL: address, Header: http.Header{"User-Agent": {userAgent}}}).WithContext(ctx)
	hint := "give credentials with `helm repo add --username`"
	if r.Username != "" && (r.PassCredentialsAll || originOf(address) == originOf(base)) {
		request.SetBasicAuth(r.Username, r.Password)
		hint = "check the repository's user and password"
	} else if r.Username != "" {
		hint = "the repository's credentials go to another host only after `helm repo add --pass-credentials`"
	}
	if filescope.From(ctx).IsConfined() {
		hint = confinedLoginHint
	}
	response, err := newHTTPClient(transport).Do(request)
	if err != nil {
		return nil, networkError(err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, statusError(response.StatusCode, hint)
	}
	if response.ContentLength > limit {
		return nil, tooLarge(limit)
	}
	data, err := readUpTo(response.Body, limit)
	return data, networkError(err)
}

// repositoryTransport shows a client certificate only to the repository's own origin.
type repositoryTransport struct {
	origin     string
	own, other *http.Transport
}

func (t repositoryTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	// Go would unzip an archive that a server labels with Content-Encoding, and its digest would then not match.
	if !strings.HasSuffix(request.URL.Path, "/index.yaml") {
		request = request.Clone(request.Context())
		request.Header.Set("Accept-Encoding", "identity")
	}
	if originOf(request.URL) == t.origin {
		return t.own.RoundTrip(request)
	}
	return t.other.RoundTrip(request)
}

func (t repositoryTransport) close() {
	t.own.CloseIdleConnections()
	t.other.CloseIdleConnections()
}

func (r repository) transport(base *url.URL) (repositoryTransport, error) {
	own, other := &tls.Config{InsecureSkipVerify: r.Insecure}, &tls.Config{InsecureSkipVerify: r.Insecure}
	if r.CAFile != "" {
		authority, err := smallfile.Read(r.CAFile)
		if err != nil {
			return repositoryTransport{}, badSource("the repository's caFile: %w", err)
		}
		own.RootCAs = x509.NewCertPool()
		if !own.RootCAs.AppendCertsFromPEM(chartfiles.WithoutMark(authority)) {
			return repositoryTransport{}, badSource("the repository's caFile, %s, has no certificate", r.CAFile)
		}
		other.RootCAs, err = x509.SystemCertPool()
		if err != nil {
			other.RootCAs = x509.NewCertPool()
		}
		other.RootCAs.AppendCertsFromPEM(chartfiles.WithoutMark(authority))
	}
	if r.CertFile != "" && r.KeyFile != "" {
		pair, err := tls.LoadX509KeyPair(r.CertFile, r.KeyFile)
		if err != nil {
			return repositoryTransport{}, badSource("the repository's certFile and keyFile: %w", err)
		}
		own.Certificates = []tls.Certificate{pair}
	}
	if r.PassCredentialsAll {
		other.Certificates = own.Certificates
	}
	return repositoryTransport{origin: originOf(base), own: newTransport(own), other: newTransport(other)}, nil
}
