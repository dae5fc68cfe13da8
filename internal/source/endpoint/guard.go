package endpoint

import (
	"context"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/landfall-dev/landfall/internal/source/tree"
)

// Guard runs the operations on one source: one at a time, for a limited time, and with no credentials in their errors.
type Guard struct {
	// Silence is how long a server may send nothing, and Total how long an operation may take.
	Silence, Total time.Duration

	source  string
	turn    chan struct{}
	mutex   sync.Mutex
	secrets []string
}

// NewGuard returns the guard for the source at a URL.
func NewGuard(rawURL string) *Guard {
	return &Guard{Silence: 30 * time.Second, Total: 5 * time.Minute, source: Display(rawURL), turn: make(chan struct{}, 1)}
}

// Run runs an operation. Its error starts with the source's URL.
func (g *Guard) Run(ctx context.Context, operation func(context.Context) error) error {
	select {
	case g.turn <- struct{}{}:
		defer func() { <-g.turn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	limited, cancel := context.WithTimeout(ctx, g.Total)
	defer cancel()
	err := operation(limited)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	// These two do not wrap, since a slow server must not pass for a rollout's timeout.
	case limited.Err() != nil:
		err = fmt.Errorf("the source took longer than the limit of %s", g.Total)
	case errors.Is(err, context.DeadlineExceeded) || strings.Contains(err.Error(), os.ErrDeadlineExceeded.Error()):
		err = fmt.Errorf("the server did not answer for %s", g.Silence)
	}
	return &scrubbed{text: g.source + ": " + g.scrub(describe(err)), cause: err}
}

// Hide keeps a secret out of later errors, since a server can quote what it was sent.
func (g *Guard) Hide(secret string) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	// Hiding a password as short as "git" would garble the message, and tell what the password is.
	const shortest, kept = 6, 32
	if len(secret) >= shortest {
		g.secrets = append(slices.DeleteFunc(g.secrets, func(known string) bool { return known == secret }), secret)
		g.secrets = g.secrets[max(0, len(g.secrets)-kept):]
	}
}

// Basic hides a login and returns it as the value of an Authorization header.
func (g *Guard) Basic(login Login) string {
	encoded := base64.StdEncoding.EncodeToString([]byte(login.Username + ":" + login.Password))
	g.Hide(encoded)
	g.Hide(login.Password)
	if login.Password == "" || login.Password == "x-oauth-basic" {
		g.Hide(login.Username)
	}
	return "Basic " + encoded
}

// Quote makes a server's own words fit for an error. It hides secrets first, so that none is cut in half.
func (g *Guard) Quote(text string) string { return tree.Line(g.scrub(text)) }

func (g *Guard) scrub(text string) string {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	for _, secret := range g.secrets {
		text = strings.ReplaceAll(text, secret, "***")
	}
	return text
}

// describe leaves out a request's URL, which after a redirect can hold a token. It also leaves out the local port, so that
// one outage reads the same at each poll.
func describe(err error) string {
	text := err.Error()
	if request, ok := errors.AsType[*url.Error](err); ok {
		text = strings.Replace(text, request.Error(), request.Err.Error(), 1)
	}
	if network, ok := errors.AsType[*net.OpError](err); ok && network.Source != nil {
		text = strings.Replace(text, network.Source.String()+"->", "", 1)
	}
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		text += "; give the server's CA in a file"
	}
	return text
}

// scrubbed answers errors.Is, and gives no way to its cause's text.
type scrubbed struct {
	text  string
	cause error
}

func (e *scrubbed) Error() string        { return e.text }
func (e *scrubbed) Is(target error) bool { return errors.Is(e.cause, target) }
