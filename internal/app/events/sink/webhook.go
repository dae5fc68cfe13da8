package sink

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"golang.org/x/net/http/httpguts"

	"github.com/landfall-dev/landfall/internal/app/events/journal"
)

type webhook struct {
	url    string
	header http.Header
	signer *standardwebhooks.Webhook // nil without a secret
	client *http.Client
}

func newWebhook(a address, options Options) (*webhook, error) {
	if err := onlyFor("webhook", map[string]bool{"credentials": options.Credentials != "", "sasl": options.SASL != ""}); err != nil {
		return nil, err
	}
	if len(a.hosts) > 1 {
		return nil, errors.New("a webhook has one host")
	}
	request := http.Request{Header: http.Header{"Content-Type": {contentType}, "User-Agent": {"landfall"}}}
	if options.Token != "" {
		request.Header.Set("Authorization", "Bearer "+options.Token)
	} else if options.Username != "" {
		request.SetBasicAuth(options.Username, options.Password)
	}
	for name, value := range options.Headers {
		request.Header.Set(name, value)
	}
	for name := range request.Header {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(request.Header.Get(name)) {
			return nil, fmt.Errorf("the header %q has a character that HTTP does not allow", name)
		}
	}
	w := &webhook{url: a.String(), header: request.Header, client: &http.Client{
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, TLSClientConfig: a.tls, ForceAttemptHTTP2: true,
			MaxIdleConnsPerHost: 64, IdleConnTimeout: 90 * time.Second, HTTP2: &http.HTTP2Config{SendPingTimeout: 15 * time.Second},
		},
		// Following a redirect would turn the POST into a GET, and its 200 into a lost event.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	if options.Secret != "" {
		var err error
		w.signer, err = standardwebhooks.NewWebhook(options.Secret)
		if err != nil {
			return nil, errors.New("the secret must be base64, after an optional whsec_; 'openssl rand -base64 32' makes one")
		}
	}
	return w, nil
}

func (w *webhook) Send(ctx context.Context, event journal.Event) error {
	return w.post(ctx, event.CloudEvent(), event.ID)
}

// post sends a CloudEvent, or plain JSON if there is no event's id.
func (w *webhook) post(ctx context.Context, body []byte, id string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = w.header.Clone()
	if id == "" {
		request.Header.Set("Content-Type", "application/json")
	} else if err := w.sign(request.Header, body, id); err != nil {
		return err
	}
	response, err := w.client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	answer, _ := io.ReadAll(io.LimitReader(response.Body, 4<<10)) // the status decides
	if response.StatusCode/100 == 2 {
		return nil
	}
	sendErr := &Error{Message: strings.TrimSuffix(response.Status+": "+strings.Join(strings.Fields(string(answer)), " "), ": ")}
	sendErr.Status = response.StatusCode
	// 401, 403, 404 and the like are about the sink and not the event. They are retried, since somebody may fix the sink.
	switch response.StatusCode {
	case http.StatusRequestEntityTooLarge:
		sendErr.Class = ErrTooLarge
	case http.StatusBadRequest, http.StatusConflict, http.StatusGone, http.StatusUnprocessableEntity:
		sendErr.Class = ErrRefused
	default:
		sendErr.RetryAfter = retryAfter(response.Header.Get("Retry-After"))
	}
	return sendErr
}

func (w *webhook) sign(header http.Header, body []byte, id string) error {
	now := time.Now()
	header.Set(standardwebhooks.HeaderWebhookID, id)
	header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	if w.signer == nil {
		return nil
	}
	signature, err := w.signer.Sign(id, now, body)
	header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	return err
}

func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(header); err == nil {
		return max(0, time.Until(date))
	}
	return 0
}

func (w *webhook) Close() { w.client.CloseIdleConnections() }
