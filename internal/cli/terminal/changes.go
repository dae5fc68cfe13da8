package terminal

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/tidwall/gjson"

	"github.com/landfall-dev/landfall/internal/app/events/journal"
	"github.com/landfall-dev/landfall/internal/app/events/sink"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
)

// changePrinter is the sink for standard output: a table, or JSON lines.
type changePrinter struct {
	stream    *Stream
	jsonLines sink.Sink
	asJSON    bool

	mu sync.Mutex
	// The columns only grow, since rows are printed as they come.
	namespaceWidth, objectWidth int
}

// NewChangePrinter returns a sink that prints the feed's changes as a table, or as JSON lines.
func NewChangePrinter(out *Stream, asJSON bool) sink.Sink {
	return &changePrinter{stream: out, jsonLines: sink.Lines(out), asJSON: asJSON}
}

var changeStyles = map[string]ansi.Style{"ADD": good, "UPDATE": accent, "DELETE": bad}

func (p *changePrinter) Send(ctx context.Context, event journal.Event) error {
	// An event in Argo's format lacks the fields that the table shows, so it is printed as JSON.
	if p.asJSON || !strings.HasPrefix(event.Type, "dev.landfall.change.") {
		return p.jsonLines.Send(ctx, event)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.stream
	data := gjson.ParseBytes(event.Data)
	namespace := cmp.Or(event.Object.Namespace, "-")
	object := Sanitize(event.Object.Short())
	changeType := data.Get("type").Str
	header := p.objectWidth == 0
	p.namespaceWidth = max(p.namespaceWidth, len(namespace), 12)
	p.objectWidth = max(p.objectWidth, len(object), 32)
	if header {
		titles := fmt.Sprintf("%-8s  %-6s  %-*s  %-*s  %s", "TIME", "TYPE", p.namespaceWidth, "NAMESPACE", p.objectWidth, "OBJECT", "CHANGES")
		s.Printf("%s\n", s.paint(strong, titles))
	}
	rest := fmt.Sprintf("%-*s  %-*s  %s", p.namespaceWidth, namespace, p.objectWidth, object, summarizeChange(event, data))
	_, err := fmt.Fprintf(s, "%s  %s  %s\n", s.paint(faint, event.Time.Local().Format(time.TimeOnly)),
		s.paint(changeStyles[changeType], fmt.Sprintf("%-6s", changeType)), Sanitize(strings.TrimRight(rest, " ")))
	return err
}

func summarizeChange(event journal.Event, data gjson.Result) string {
	const shown = 3
	var parts []string
	if data.Get("inferred").Bool() {
		parts = append(parts, "(inferred)")
	}
	if data.Get("leftFilter").Bool() {
		parts = append(parts, "(left the filter)")
	}
	if object := data.Get("object"); event.Object.Kind == kinds.Event.Kind && object.Get("reason").Exists() {
		return strings.Join(append(parts, object.Get("reason").Str+": "+object.Get("message").Str+object.Get("note").Str), " ")
	}
	var fields []string
	for _, change := range data.Get("changes").Array() {
		if path := change.Get("path").Str; path != "/metadata/generation" {
			fields = append(fields, path+": "+shortValue(change.Get("old"))+" → "+shortValue(change.Get("new")))
		}
	}
	if len(fields) > shown {
		fields = append(fields[:shown], fmt.Sprintf("and %d more", len(fields)-shown))
	}
	return strings.Join(append(parts, strings.Join(fields, ", ")), " ")
}

func shortValue(value gjson.Result) string {
	if !value.Exists() {
		return "none"
	}
	return ansi.Truncate(Sanitize(value.Raw), 32, "…")
}
