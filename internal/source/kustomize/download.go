package kustomize

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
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

var replacingTransport sync.Mutex

// limitDownloads replaces http.DefaultTransport until restore is called, since kustomize takes no other client.
func limitDownloads(disk *limitedDisk, timeout time.Duration) (restore func()) {
	replacingTransport.Lock()
	d := &downloader{next: http.DefaultTransport, disk: disk, timeout: timeout}
	http.DefaultTransport = d
	return func() {
		http.DefaultTransport = d.next
		replacingTransport.Unlock()
	}
}

// RoundTrip panics once a limit is passed, which ends the build. Kustomize would take an error for a sign that the
// address is a Git repository, and go on to clone it.
func (d *downloader) RoundTrip(request *http.Request) (*http.Response, error) {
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
