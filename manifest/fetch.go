package manifest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

func isURL(path string) bool {
	return strings.HasPrefix(path, "http://") || strings.HasPrefix(path, "https://")
}

// urlName returns a URL without its user, password and query, where tokens travel.
// It works on the text, because a password with a "/" or "#" in it makes a URL parse wrongly or not at all.
func urlName(address string) string {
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

func fetch(ctx context.Context, address string, limit int) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	text, err := get(ctx, address, limit)
	if errors.Is(err, context.DeadlineExceeded) {
		return "", fmt.Errorf("the download did not finish within %s", fetchTimeout)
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
		return "", errInputSize
	}
	text, err := readAll(response.Body, limit)
	if err == nil && strings.HasPrefix(http.DetectContentType([]byte(text[:min(len(text), 512)])), "text/html") {
		return "", errors.New("the server sent a web page, not a manifest; use the address of the raw file")
	}
	return text, err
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
