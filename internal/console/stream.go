package console

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/landfall-dev/landfall/internal/agent/access"
	"github.com/landfall-dev/landfall/internal/base/delay"
)

const (
	eventStream = "text/event-stream"
	// heartbeat lets the script tell a quiet page from a dead connection, and keeps the pages' ages right.
	heartbeat     = 5 * time.Second
	shortestRest  = 200 * time.Millisecond
	slowestReader = 30 * time.Second
	// recheckEvery is the pause between attempts to check a stream's token while that fails.
	recheckEvery = 2 * time.Second
)

// stream sends a page's content, and again whenever it differs, until the browser leaves or the session ends. It outlasts
// an outage, in which the browser keeps what it has.
func (c *Console) stream(w http.ResponseWriter, request *http.Request, load loader) {
	var beating sync.WaitGroup
	defer beating.Wait()
	ctx, end := context.WithCancel(request.Context())
	defer end()
	out := &eventWriter{w: w, onFailure: end, sent: map[string]string{}}
	beating.Go(func() {
		for delay.For(ctx, heartbeat) {
			out.send("alive", "")
		}
	})
	for request = request.WithContext(ctx); ctx.Err() == nil; {
		v, err := c.newVisit(request)
		switch {
		case errors.Is(err, access.ErrUnauthenticated):
			out.send("signedout", "")
			return
		case err != nil:
			out.sendChange("stale", sentence(err.Error()))
			delay.For(ctx, recheckEvery)
		default:
			v.streamWhileValid(out, load)
		}
	}
}

// streamWhileValid returns when the session has ended, or its token has not been vouched for.
func (v *visit) streamWhileValid(out *eventWriter, load loader) {
	defer v.shares.leave(v.viewer, nil)
	var cancel context.CancelFunc
	v.ctx, cancel = v.caller.WhileValid(v.ctx)
	defer cancel()
	for v.sessions.isOpen(v.session) {
		p, began := v.load(load), time.Now()
		content, err := v.render(p.template, p.view)
		switch {
		case v.ctx.Err() != nil:
			return
		case err != nil:
			p.Stale = "The page cannot be drawn: " + err.Error()
		case !p.Waiting:
			out.sendChange("page", content)
		}
		out.sendChange("stale", p.Stale)
		// Rest for four times as long as the rendering took, so that a large page in a busy cluster uses at most a fifth of a core.
		delay.For(v.ctx, min(heartbeat, max(shortestRest, 4*time.Since(began))))
		select {
		case <-v.ctx.Done():
			return
		case <-v.viewer.changed:
		case <-time.After(heartbeat):
		}
	}
}

// eventWriter writes server-sent events.
type eventWriter struct {
	onFailure func()
	// sent holds the last text of each event that is sent only when it changes. One goroutine uses it.
	sent map[string]string

	mu sync.Mutex
	w  http.ResponseWriter
}

func (e *eventWriter) sendChange(name, text string) {
	if last, wasSent := e.sent[name]; !wasSent || text != last {
		e.sent[name] = text
		e.send(name, text)
	}
}

func (e *eventWriter) send(name, text string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if writeEvent(e.w, name, text) != nil {
		e.onFailure()
	}
}

// writeEvent writes JSON, which has no line breaks, so that no text from the cluster can forge an event.
func writeEvent(w http.ResponseWriter, name, text string) error {
	w.Header().Set("Content-Type", eventStream)
	w.Header().Set("X-Accel-Buffering", "no")
	control := http.NewResponseController(w)
	_ = control.SetWriteDeadline(time.Now().Add(slowestReader)) // not every writer has deadlines
	defer func() { _ = control.SetWriteDeadline(time.Time{}) }()
	if _, err := fmt.Fprintf(w, "event: %s\ndata: ", name); err != nil {
		return err
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(text); err != nil {
		return err
	}
	if _, err := fmt.Fprintln(w); err != nil {
		return err
	}
	return control.Flush()
}
