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
	// firstContact is how long to try an agent that has never answered, and outage one that has.
	firstContact = 3 * time.Second
	outage       = 2 * time.Minute
	mostAnswer   = 64 << 20
)

// ErrLostSight is a job that may still run, although the client has given up on it.
var ErrLostSight = errors.New("lost sight")

// lostSight does not wrap the cause, which says nothing of how the job went.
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
	switch {
	case err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" || u.User != nil || u.RawQuery != "" || u.Fragment != "":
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
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }, // it could lead to plain HTTP
	}}, nil
}

// Submit returns once the agent has stored the job. A refusal is a *job.Failure.
func (c *Client) Submit(ctx context.Context, spec job.Spec) (accepted job.Job, err error) {
	body, err := json.Marshal(spec)
	if err != nil {
		return accepted, err
	}
	if len(body) > job.MostBytes {
		return accepted, &job.Failure{Reason: string(op.Invalid), Message: fmt.Sprintf("the job is too large: the agent's limit is %d MiB", job.MostBytes>>20)}
	}
	header := http.Header{"Idempotency-Key": {rand.Text()}, "Content-Type": {"application/json"}}
	mayBeStored := false
	err = persist(ctx, firstContact, func() error {
		// An interrupt must not leave a job running whose id is not known.
		sending, cancel := context.WithTimeout(context.WithoutCancel(ctx), outage)
		defer cancel()
		err := c.post(sending, "/jobs", header, body, &accepted)
		failure, _ := errors.AsType[passing](err)
		mayBeStored = mayBeStored || failure.reached && !failure.declined
		return err
	})
	// A refusal settles the doubt: for a key that it knows, the agent answers with the job.
	if _, gaveUp := errors.AsType[passing](err); mayBeStored && (gaveUp || err != nil && ctx.Err() != nil) {
		return accepted, lostSight("the job", err)
	}
	return accepted, err
}

// Cancel asks for a job to stop.
func (c *Client) Cancel(ctx context.Context, id string) error {
	return persist(ctx, firstContact, func() error {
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
		return passing{error: errors.New("the answer is not a Landfall agent's"), reached: errors.Is(err, io.ErrUnexpectedEOF)}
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
		return nil, passing{error: fmt.Errorf("the agent cannot be reached: %w", errors.Unwrap(err)), reached: reached}
	}
	if response.StatusCode/100 == 2 {
		return response.Body, nil
	}
	defer func() { _ = response.Body.Close() }()
	text, _ := io.ReadAll(io.LimitReader(response.Body, mostAnswer)) // the status says enough
	return nil, refusal(response.StatusCode, text)
}

func refusal(status int, body []byte) error {
	var problem struct {
		Status         int
		Detail, Reason string
		Faults         manifest.Errors
	}
	_ = json.Unmarshal(body, &problem) // a proxy's answer may be anything
	status = cmp.Or(status, problem.Status)
	err := &job.Failure{Reason: problem.Reason, Faults: problem.Faults, Message: cmp.Or(problem.Detail, fmt.Sprintf("the agent answered %d %s", status, http.StatusText(status)))}
	if op.Class(problem.Reason) == op.TooLarge {
		err.Reason = string(op.Invalid) // the user must change the input, as for any invalid job
	}
	if status == http.StatusTooManyRequests || status >= http.StatusBadGateway {
		return passing{error: err, reached: true, declined: status == http.StatusTooManyRequests}
	}
	return err
}

// passing is an error that a later try may not have.
type passing struct {
	error
	// reached is set if something was there to answer, and declined if it said that it did nothing.
	reached, declined bool
}

func (p passing) Unwrap() error { return p.error }

func persist(ctx context.Context, patience time.Duration, try func() error) error {
	for began, backOff := time.Now(), 100*time.Millisecond; ; backOff = min(2*backOff, 2*time.Second) {
		err := try()
		failure, mayPass := errors.AsType[passing](err)
		if failure.reached {
			patience = max(patience, outage/4)
		}
		if !mayPass || time.Since(began) > patience {
			return err
		}
		if !delay.For(ctx, backOff) {
			return context.Cause(ctx)
		}
	}
}
