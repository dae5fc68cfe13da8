package agent

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"

	"github.com/landfall-dev/landfall/internal/agent/access"
	"github.com/landfall-dev/landfall/internal/agent/job"
	"github.com/landfall-dev/landfall/internal/app/op"
)

// ErrTooManyRequests is a client or a caller that is over its rate.
var ErrTooManyRequests = op.NewError(op.TooManyRequests, "too many requests")

// Authenticate returns the caller that a request's token stands for, wherever in the request the token was.
// The error is [access.ErrUnauthenticated] or [ErrTooManyRequests]. Any other means that the cluster could not be asked.
func (a *Agent) Authenticate(request *http.Request, token string) (*access.Caller, error) {
	if a.options.Local {
		return nil, access.ErrUnauthenticated
	}
	address, _, _ := net.SplitHostPort(request.RemoteAddr)
	refusals := a.limits.bucket("address "+address, refusalRate, refusalBurst)
	if token != "" && !a.authority.Knows(token) && refusals.Tokens() < 1 {
		return nil, fmt.Errorf("%w: this address has sent too many bad tokens", ErrTooManyRequests)
	}
	caller, err := a.authority.Authenticate(request.Context(), token)
	switch {
	case errors.Is(err, access.ErrUnauthenticated):
		if token != "" {
			refusals.Reserve()
		}
		return nil, err
	case err != nil:
		// The cause is only logged: it names the agent's account and the API server, and the client is not authenticated.
		a.options.Log.Error("cannot check a token", "error", err)
		const message = "the agent cannot check tokens just now; its log says why"
		if class := op.ClassOf(err); class == op.Unreachable || class == op.Timeout {
			return nil, op.NewError(op.Unreachable, message)
		}
		return nil, errors.New(message)
	case !a.limits.bucket("caller "+caller.Key(), callerRate, callerBurst).Allow():
		return nil, fmt.Errorf("%w: a caller may make %d a second", ErrTooManyRequests, callerRate)
	}
	return caller, nil
}

type callerKey struct{}

func callerOf(ctx context.Context) *access.Caller { return ctx.Value(callerKey{}).(*access.Caller) }

// guard authenticates and rate-limits requests. It wraps the whole API, so that no route can be left open by mistake.
func (a *Agent) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		scheme, token, _ := strings.Cut(request.Header.Get("Authorization"), " ")
		if !strings.EqualFold(scheme, "Bearer") {
			token = ""
		}
		caller, err := a.Authenticate(request, strings.TrimSpace(token))
		if err != nil {
			problemOf(err).write(w)
			return
		}
		size := request.ContentLength
		if size > job.MostBytes {
			problemOf(fmt.Errorf("%w: the limit is %d MiB", job.ErrTooLarge, job.MostBytes>>20)).write(w)
			return
		} else if size < 0 {
			size = job.MostBytes
		}
		leave := a.limits.enter(caller.Key(), size)
		if leave == nil {
			problemOf(fmt.Errorf("%w are under way at once", ErrTooManyRequests)).write(w)
			return
		}
		defer leave()
		next.ServeHTTP(w, request.WithContext(context.WithValue(request.Context(), callerKey{}, caller)))
	})
}
