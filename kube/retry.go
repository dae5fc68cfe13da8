package kube

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/landfall-dev/landfall/internal/base/delay"
	"github.com/landfall-dev/landfall/internal/k8s/throttling"
)

// retryPolicy says for how long a request is retried after each kind of error.
type retryPolicy struct {
	outage      time.Duration // no answer at all
	serverError time.Duration // an answer of 5xx
	attempt     time.Duration // one request
	// repeatable is set if a second request does no harm when the first one arrived and only its reply was lost.
	repeatable bool
}

var (
	// The API server gives up on a request after 60 s.
	safeToRepeat = retryPolicy{outage: 30 * time.Second, serverError: 8 * time.Second, attempt: 65 * time.Second, repeatable: true}
	atMostOnce   = retryPolicy{outage: 30 * time.Second, attempt: 65 * time.Second}
	// The first attempt may be long because a credential plugin can be waiting for its user. Dialling has its own limit.
	firstContact = retryPolicy{outage: 2 * time.Second, serverError: 4 * time.Second, attempt: 65 * time.Second, repeatable: true}
)

// warmUp is how long a restarted API server may refuse callers, until it has loaded its RBAC rules.
const warmUp = 5 * time.Second

// throttleLimit is how long a request without a deadline obeys a server that tells it to come back later.
const throttleLimit = 30 * time.Second

func (c *Cluster) retry(ctx context.Context, policy retryPolicy, request func(context.Context) error) error {
	var firstError, lastOutage, firstThrottled time.Time
	backoff := newBackoff()
	waitsOut := throttling.IsWaitedOut(ctx)
	for tries := 0; ; tries++ {
		err := c.attempt(ctx, policy, request)
		if err == nil {
			return nil
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if firstError.IsZero() {
			firstError = time.Now()
		}
		failingFor := time.Since(firstError)
		again := false
		// The first tries are repeated however long they took. One try can be several requests, as discovery is,
		// and on a slow server it can outlast a short policy.
		early := tries < 2 && !isTimeout(err)
		switch {
		case isOutage(err):
			lastOutage = time.Now()
			again = (early || failingFor < policy.outage) && (policy.repeatable || neverSent(err))
			err = fmt.Errorf("%w: %w", ErrUnreachable, withoutURL(err))
		case apierrors.IsTooManyRequests(err):
			again = true
			firstError = time.Time{} // Time spent throttled does not count towards the policy's limits.
		case isServerError(err):
			again = policy.repeatable && (early || failingFor < policy.serverError || time.Since(lastOutage) < warmUp)
		case apierrors.IsUnauthorized(err):
			again = tries < 2 // a credential plugin renews its token on a 401
		case apierrors.IsForbidden(err):
			again = time.Since(lastOutage) < warmUp
		}
		if !again {
			return err
		}
		pause := nextPause(&backoff, err)
		if _, asked := apierrors.SuggestsClientDelay(err); !waitsOut && (asked || apierrors.IsTooManyRequests(err)) {
			if firstThrottled.IsZero() {
				firstThrottled = time.Now()
			}
			if time.Since(firstThrottled)+pause > throttleLimit {
				return fmt.Errorf("the API server is throttling requests for longer than the limit of %s: %w", throttleLimit, err)
			}
		}
		if !delay.For(ctx, pause) {
			return fmt.Errorf("%w; the last try ended with: %v", context.Cause(ctx), err)
		}
	}
}

var errNoAnswer = errors.New("no answer in time")

func (c *Cluster) attempt(ctx context.Context, policy retryPolicy, request func(context.Context) error) error {
	limit := policy.attempt
	if c.config.Timeout > 0 {
		limit = c.config.Timeout
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := request(ctx)
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("%w (%s)", errNoAnswer, limit)
	}
	return err
}

func newBackoff() wait.Backoff { return delay.Backoff(50*time.Millisecond, 3*time.Second) }

// nextPause is how long to wait before another try: the back-off's next step, or longer if the server asked for that.
func nextPause(backoff *wait.Backoff, cause error) time.Duration {
	pause := backoff.Step()
	if seconds, ok := apierrors.SuggestsClientDelay(cause); ok {
		pause = max(pause, time.Duration(seconds)*time.Second)
	}
	return pause
}

// isOutage reports whether the connection failed. An answer from the server is no outage, and neither is a bad
// certificate or credential, which waiting cannot mend.
func isOutage(err error) bool {
	var (
		status      apierrors.APIStatus
		certificate *tls.CertificateVerificationError
		network     net.Error
	)
	if errors.As(err, &status) || errors.As(err, &certificate) || strings.Contains(err.Error(), "getting credentials") {
		return false
	}
	return errors.As(err, &network) || errors.Is(err, errNoAnswer) || errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.Is(err, io.EOF) || strings.Contains(err.Error(), "when reading response body")
}

func isTimeout(err error) bool {
	var network net.Error
	return errors.Is(err, errNoAnswer) || errors.As(err, &network) && network.Timeout()
}

func neverSent(err error) bool {
	var operation *net.OpError
	return errors.As(err, &operation) && operation.Op == "dial"
}

func isServerError(err error) bool {
	var status apierrors.APIStatus
	return errors.As(err, &status) && status.Status().Code >= http.StatusInternalServerError &&
		!breaksSchema(err) && !strings.Contains(err.Error(), "failed calling webhook")
}

func withoutURL(err error) error {
	var request *url.Error
	if errors.As(err, &request) {
		return request.Err
	}
	return err
}
