package textfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// docs/input.md states this limit.
const downloadTimeout = time.Minute

// ErrTooLarge is a text of more bytes than the caller's limit.
var ErrTooLarge = errors.New("the text is too large")

// IsURL tells an http or https address from a path.
func IsURL(path string) bool {
	return strings.HasPrefix(path, "http://") || strings.HasPrefix(path, "https://")
}

// URLName returns a URL without its user, password and query, where tokens travel.
// It works on the text, because a password with a "/" or "#" in it makes a URL parse wrongly or not at all.
func URLName(address string) string {
	scheme, rest, _ := strings.Cut(address, "://")
	if u, err := url.Parse(address); err == nil && (u.User != nil || !strings.Contains(u.Host, ":")) {
		return scheme + "://" + u.Host + u.EscapedPath()
	}
	rest = rest[strings.LastIndex(rest, "@")+1:]
	if end := strings.IndexAny(rest, "?#"); end >= 0 {
		rest = rest[:end]
	}
	return scheme + "://" + rest
}

// Download returns what an address serves, undecoded. Its errors do not quote the address.
func Download(ctx context.Context, address string, limit int) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	text, err := get(ctx, address, limit)
	if errors.Is(err, context.DeadlineExceeded) {
		return "", fmt.Errorf("the download did not finish within %s", downloadTimeout)
	}
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return "", urlErr.Err // the wrapper quotes the whole URL
	}
	return text, err
}

func get(ctx context.Context, address string, limit int) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return "", errors.New("not a valid URL")
	}
	request.Close = true // an idle connection would keep goroutines alive
	client := http.Client{CheckRedirect: checkRedirect}
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	switch {
	case response.StatusCode != http.StatusOK:
		return "", fmt.Errorf("the server answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	case response.ContentLength > int64(limit):
		return "", ErrTooLarge
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, int64(limit)+1))
	if len(data) > limit {
		return "", ErrTooLarge
	}
	return string(data), err
}

// IsWebPage recognises what a code host serves at the address that a browser shows for a file.
func IsWebPage(text string) bool {
	return strings.HasPrefix(http.DetectContentType([]byte(text[:min(len(text), 512)])), "text/html")
}

func checkRedirect(next *http.Request, earlier []*http.Request) error {
	if len(earlier) >= 10 {
		return errors.New("the server redirected ten times")
	}
	if earlier[0].URL.Scheme == "https" && next.URL.Scheme != "https" {
		return errors.New("the server redirected from https to plain http")
	}
	return nil
}
