package agent

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/landfall-dev/landfall/internal/base/delay"
)

const (
	// keepAlive is well within the time after which proxies drop a silent connection.
	keepAlive = 10 * time.Second
	// slowestReader is how long a client may leave a write waiting.
	slowestReader = 30 * time.Second
)

// eventStream writes server-sent events. huma's own writer cannot send the comments that keep a connection alive.
type eventStream struct {
	mu sync.Mutex
	w  http.ResponseWriter
}

func streamOf(description string) map[string]*huma.Response {
	return map[string]*huma.Response{"200": {
		Description: description + ` An event named "error" ends a stream that cannot go on.`,
		Content:     map[string]*huma.MediaType{"text/event-stream": {Schema: &huma.Schema{Type: huma.TypeString}}},
	}}
}

func stream(produce func(context.Context, *eventStream) error) *huma.StreamResponse {
	return &huma.StreamResponse{Body: func(exchange huma.Context) {
		_, w := humago.Unwrap(exchange)
		w.Header().Set("Content-Type", "text/event-stream")
		w.Header().Set("X-Accel-Buffering", "no")
		events := &eventStream{w: w}
		ctx, cancel := context.WithCancel(exchange.Context())
		var pinging sync.WaitGroup
		defer pinging.Wait()
		defer cancel()
		if events.write(":\n\n") != nil {
			return
		}
		pinging.Go(func() {
			for delay.For(ctx, keepAlive) && events.write(":\n\n") == nil {
				continue
			}
			cancel()
		})
		if err := produce(ctx, events); err != nil && ctx.Err() == nil {
			_ = events.send("error", "", problemOf(err)) // the client has gone
		}
	}}
}

// send relies on JSON having no line breaks, so that no text from the cluster can forge an event.
func (s *eventStream) send(name, id string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if id != "" {
		id = "id: " + id + "\n"
	}
	return s.write(id + "event: " + name + "\ndata: " + string(data) + "\n\n")
}

func (s *eventStream) write(text string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	control := http.NewResponseController(s.w)
	_ = control.SetWriteDeadline(time.Now().Add(slowestReader)) // not every writer has deadlines
	defer func() { _ = control.SetWriteDeadline(time.Time{}) }()
	if _, err := io.WriteString(s.w, text); err != nil {
		return err
	}
	return control.Flush()
}
