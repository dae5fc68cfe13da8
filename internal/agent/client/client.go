// Package client runs jobs through an agent's HTTP API.
package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/landfall-dev/landfall/internal/agent/job"
	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/base/delay"
	"github.com/landfall-dev/landfall/manifest"
)

const (
	// firstContact is how long to keep trying an agent that has never answered.
	firstContact = 3 * time.Second
	// outage is how long to keep trying an agent that has accepted the job.
	outage     = 2 * time.Minute
	mostAnswer = 64 << 20
)

// ErrLostSight means that the client has given up on a job that may still be running.
var ErrLostSight = errors.New("lost sight")

// lostSight quotes the cause and does not wrap it. The cause says nothing about how the job went, so it must not decide
// the exit code.
func lostSight(of string, cause error) error {
	return fmt.Errorf("%w of %s, which may still run: %v", ErrLostSight, of, cause)
}

// Client talks to one agent.
type Client struct {
	base, token string
	http        *http.Client
}

// New checks the URL, and connects to nothing yet. roots are PEM certificates to trust in place of the system's.
func New(address, token string, roots []byte) (*Client, error) {
	u, err := url.Parse(address)
	isHTTP := err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
	switch {
	case !isHTTP || u.User != nil || u.RawQuery != "" || u.Fragment != "":
		return nil, errors.New("want a URL such as https://landfall.example.com")
	case u.Scheme == "http" && u.Hostname() != "localhost" && !net.ParseIP(u.Hostname()).IsLoopback():
		return nil, fmt.Errorf("the token would travel to %s in clear; use https", u.Hostname())
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.ResponseHeaderTimeout = time.Minute
	transport.DialContext = (&net.Dialer{Timeout: 10 * time.Second}).DialContext
	if roots != nil {
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(roots) {
			return nil, errors.New("the file of certificates holds none in PEM")
		}
	}
	return &Client{base: strings.TrimSuffix(u.String(), "/") + "/api/v1", token: token, http: &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }, // a redirect could lead to plain HTTP
	}}, nil
}

// Submit returns once the agent has stored the job. A refusal is a *job.Failure.
func (c *Client) Submit(ctx context.Context, spec job.Spec) (job.Job, error) {
	accepted, err := c.submit(ctx, spec)
	// The command finds the commit by itself, so an agent that is too old to record one must not make it fail.
	if refused, ok := errors.AsType[*job.Failure](err); ok && strings.Contains(refused.Message, "commit: unexpected property") {
		spec.Commit = ""
		return c.submit(ctx, spec)
	}
	return accepted, err
}

func (c *Client) submit(ctx context.Context, spec job.Spec) (accepted job.Job, err error) {
	body, err := json.Marshal(spec)
	if err != nil {
		return accepted, err
	}
	if len(body) > job.MostBytes {
		message := fmt.Sprintf("the job is too large: the agent's limit is %d MiB", job.MostBytes>>20)
		return accepted, &job.Failure{Reason: string(op.Invalid), Message: message}
	}
	header := http.Header{"Idempotency-Key": {rand.Text()}, "Content-Type": {"application/json"}}
	mayBeStored := false
	err = retry(ctx, firstContact, func() error {
		// Ctrl-C does not end this request. The job could be stored anyway, and without its ID it could not be cancelled.
		sending, cancel := context.WithTimeout(context.WithoutCancel(ctx), outage)
		defer cancel()
		err := c.post(sending, "/jobs", header, body, &accepted)
		transient, _ := errors.AsType[transientError](err)
		mayBeStored = mayBeStored || transient.reached && !transient.declined
		return err
	})
	// If the last try was refused, no earlier try stored the job: the agent would have answered with that job, since
	// every try has the same idempotency key.
	if _, gaveUp := errors.AsType[transientError](err); mayBeStored && (gaveUp || err != nil && ctx.Err() != nil) {
		return accepted, lostSight("the job", err)
	}
	return accepted, err
}

// Cancel asks for a job to stop.
func (c *Client) Cancel(ctx context.Context, id string) error {
	return retry(ctx, firstContact, func() error {
		return c.post(ctx, "/jobs/"+url.PathEscape(id)+"/cancel", http.Header{}, nil, &job.Job{})
	})
}

func (c *Client) post(ctx context.Context, path string, header http.Header, body []byte, into *job.Job) error {
	answer, err := c.send(ctx, http.MethodPost, path, header, body)
	if err != nil {
		return err
	}
	defer func() { _ = answer.Close() }()
	if err := json.NewDecoder(io.LimitReader(answer, mostAnswer)).Decode(into); err != nil || into.ID == "" {
		return transientError{error: errors.New("the answer is not a Landfall agent's"), reached: errors.Is(err, io.ErrUnexpectedEOF)}
	}
	return nil
}

func (c *Client) send(ctx context.Context, method, path string, header http.Header, body []byte) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.base+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = header.Clone()
	request.Header.Set("Authorization", "Bearer "+c.token)
	response, err := c.http.Do(request)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return nil, fmt.Errorf("%w; name the agent's certificate with --agent-ca FILE", errors.Unwrap(err))
	} else if err != nil {
		dialing, ok := errors.AsType[*net.OpError](err)
		reached := (!ok || dialing.Op != "dial") && !errors.Is(err, http.ErrSchemeMismatch)
		return nil, transientError{error: fmt.Errorf("the agent cannot be reached: %w", errors.Unwrap(err)), reached: reached}
	}
	if response.StatusCode/100 == 2 {
		return response.Body, nil
	}
	defer func() { _ = response.Body.Close() }()
	text, _ := io.ReadAll(io.LimitReader(response.Body, mostAnswer)) // the status says enough
	return nil, refusal(response.StatusCode, text)
}

// refusal turns an answer that is not a success into an error. A status of 0 means that the body holds the status.
func refusal(status int, body []byte) error {
	var answer struct {
		Status         int
		Detail, Reason string
		InputErrors    manifest.Errors `json:"faults"`
	}
	_ = json.Unmarshal(body, &answer) // a proxy's answer may be anything
	status = cmp.Or(status, answer.Status)
	message := cmp.Or(answer.Detail, fmt.Sprintf("the agent answered %d %s", status, http.StatusText(status)))
	err := &job.Failure{Reason: answer.Reason, InputErrors: answer.InputErrors, Message: message}
	if op.Class(answer.Reason) == op.TooLarge {
		err.Reason = string(op.Invalid) // the user must change the input, as for any invalid job
	}
	if status == http.StatusTooManyRequests || status >= http.StatusBadGateway {
		return transientError{error: err, reached: true, declined: status == http.StatusTooManyRequests}
	}
	return err
}

// transientError is an error that is worth a retry.
type transientError struct {
	error
	// reached is set if the request got to the agent or its proxy. declined is set if the answer says that nothing was done.
	reached, declined bool
}

func (e transientError) Unwrap() error { return e.error }

// retry calls try until it returns something other than a transientError, or until the time limit has passed. Once
// something has answered, the limit is raised, because the agent exists and may only be restarting.
func retry(ctx context.Context, limit time.Duration, try func() error) error {
	began := time.Now()
	backoff := delay.Backoff(100*time.Millisecond, 2*time.Second)
	for {
		err := try()
		transient, isTransient := errors.AsType[transientError](err)
		if transient.reached {
			limit = max(limit, outage/4)
		}
		if !isTransient || time.Since(began) > limit {
			return err
		}
		if !delay.For(ctx, backoff.Step()) {
			return context.Cause(ctx)
		}
	}
}
