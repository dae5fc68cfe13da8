package klovercloud

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/landfall-dev/landfall/internal/app/events/journal"
	"github.com/landfall-dev/landfall/internal/app/events/sink"
)

const mostAnswer = 64 << 20

// service is KloverCloud's API service.
type service struct {
	base, token string
	http        *http.Client
}

func newService(base, token string) *service {
	return &service{base, token, &http.Client{
		Timeout:       30 * time.Second,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }, // a redirect would carry the token
	}}
}

func (s *service) post(ctx context.Context, path string, value any) error {
	body, err := json.Marshal(value)
	if err != nil {
		return sink.Refused(err)
	}
	_, err = s.call(ctx, http.MethodPost, path, body)
	return err
}

func (s *service) call(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, s.base+path, bytes.NewReader(body))
	if err != nil {
		return nil, journal.WithoutURL(err)
	}
	request.Header = http.Header{"Token": {s.token}, "Content-Type": {"application/json"}}
	route, _, _ := strings.Cut(path, "?")
	response, err := s.http.Do(request)
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", method, route, journal.WithoutURL(err))
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(io.LimitReader(response.Body, mostAnswer))
	if response.StatusCode/100 == 2 {
		return answer, err
	}
	seconds, _ := strconv.Atoi(response.Header.Get("Retry-After")) // it is mostly absent
	callErr := &sink.Error{Message: fmt.Sprintf("%s %s: %s", method, route, response.Status), RetryAfter: time.Duration(seconds) * time.Second}
	switch response.StatusCode {
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		callErr.Class = sink.ErrRefused
	}
	return nil, callErr
}
