package kustomize

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"
	"time"
)

// downloadTimeout is package manifest's limit on one download.
const downloadTimeout = time.Minute

// downloader holds what kustomize fetches over HTTP to the same limits as its files.
type downloader struct {
	next    http.RoundTripper
	disk    *limitedDisk
	timeout time.Duration
	// deadline is that of the download under way, with its redirects. Kustomize makes one at a time.
	deadline time.Time
}

// limitDownloads replaces http.DefaultTransport until restore is called, since kustomize takes no other client. The rest
// of the program may pick the replacement up meanwhile, so it has the same type and passes their requests on.
func limitDownloads(disk *limitedDisk, timeout time.Duration) (restore func()) {
	d := &downloader{next: http.DefaultTransport, disk: disk, timeout: timeout}
	// With HTTP/2 left on, the transport would claim the scheme https for itself.
	front := &http.Transport{Proxy: http.ProxyFromEnvironment, Protocols: new(http.Protocols)}
	front.Protocols.SetHTTP1(true)
	front.RegisterProtocol("http", d)
	front.RegisterProtocol("https", d)
	http.DefaultTransport = front
	return func() { http.DefaultTransport = d.next }
}

func isCalledByKustomize() bool {
	callers := make([]uintptr, 32)
	frames := runtime.CallersFrames(callers[:runtime.Callers(0, callers)])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if strings.HasPrefix(frame.Function, "sigs.k8s.io/kustomize/") {
			return true
		}
	}
	return false
}

// RoundTrip panics once a limit is passed, which ends the build. Kustomize would take an error for a sign that the
// address is a Git repository, and go on to clone it.
func (d *downloader) RoundTrip(request *http.Request) (*http.Response, error) {
	if !isCalledByKustomize() {
		return d.next.RoundTrip(request)
	}
	name := request.URL.Scheme + "://" + request.URL.Host + request.URL.EscapedPath() // tokens travel in the rest
	response, err := d.download(name, request)
	if err != nil && d.disk.refusal == nil && !time.Now().Before(d.deadline) {
		d.disk.refusal = fmt.Errorf("%s: the download did not finish within %s", name, d.timeout)
	}
	if d.disk.refusal != nil {
		panic(d.disk.refusal)
	}
	return response, err
}

func (d *downloader) download(name string, request *http.Request) (*http.Response, error) {
	if redirect := request.Response; redirect == nil {
		d.deadline = time.Now().Add(d.timeout)
	} else if redirect.Request.URL.Scheme == "https" && request.URL.Scheme != "https" {
		return nil, errors.New("the server redirected from https to plain http")
	}
	ctx, cancel := context.WithDeadline(request.Context(), d.deadline)
	defer cancel()
	response, err := d.next.RoundTrip(request.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	body := response.Body
	defer func() { _ = body.Close() }()
	data, err := d.disk.read(name, body)
	if err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(data))
	return response, nil
}
