package console

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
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
)

// stream sends the page's content, and again whenever it differs, until the browser leaves or the session ends.
func (v *visit) stream(w http.ResponseWriter, load loader) {
	var cancel context.CancelFunc
	v.ctx, cancel = v.caller.WhileValid(v.ctx)
	defer cancel()
	for last := ""; v.sessions.isOpen(v.session); {
		p, began := v.load(load), time.Now()
		content, err := v.render(p.template, p.view)
		if err != nil || v.ctx.Err() != nil {
			break
		}
		if content == last {
			err = sendEvent(w, "alive", "")
		} else {
			err = sendEvent(w, "page", content)
		}
		last = content
		if err != nil {
			return
		}
		// Rest for four times as long as the rendering took, so that a large page in a busy cluster uses at most a fifth of a core.
		delay.For(v.ctx, min(heartbeat, max(shortestRest, 4*time.Since(began))))
		select {
		case <-v.ctx.Done():
		case <-v.viewer.changed:
		case <-time.After(heartbeat):
		}
	}
	if errors.Is(context.Cause(v.ctx), access.ErrUnauthenticated) || !v.sessions.isOpen(v.session) {
		_ = sendEvent(w, "signedout", "") // the browser has gone
	}
}

// sendEvent sends JSON, which has no line breaks, so that no text from the cluster can forge an event.
func sendEvent(w http.ResponseWriter, name, text string) error {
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
