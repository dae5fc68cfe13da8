package terminal

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/tidwall/gjson"

	"github.com/landfall-dev/landfall/internal/app/events/journal"
	"github.com/landfall-dev/landfall/internal/app/events/sink"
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

var changeStyles = map[string]ansi.Style{"ADD": Good, "UPDATE": Accent, "DELETE": Bad}

func (p *changePrinter) Send(ctx context.Context, event journal.Event) error {
	// Only Landfall's own format has what the table shows.
	if p.asJSON || !strings.HasPrefix(event.Type, "dev.landfall.change.") {
		return p.jsonLines.Send(ctx, event)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	c, data := p.stream, gjson.ParseBytes(event.Data)
	namespace, object, kind := cmp.Or(event.Object.Namespace, "-"), Sanitize(event.Object.Short()), data.Get("type").Str
	header := p.objectWidth == 0
	p.namespaceWidth, p.objectWidth = max(p.namespaceWidth, len(namespace), 12), max(p.objectWidth, len(object), 32)
	if header {
		c.Printf("%s\n", c.Paint(Strong, fmt.Sprintf("%-8s  %-6s  %-*s  %-*s  %s", "TIME", "TYPE", p.namespaceWidth, "NAMESPACE", p.objectWidth, "OBJECT", "CHANGES")))
	}
	rest := fmt.Sprintf("%-*s  %-*s  %s", p.namespaceWidth, namespace, p.objectWidth, object, summarizeChange(event, data))
	_, err := fmt.Fprintf(c, "%s  %s  %s\n", c.Paint(Faint, event.Time.Local().Format(time.TimeOnly)),
		c.Paint(changeStyles[kind], fmt.Sprintf("%-6s", kind)), Sanitize(strings.TrimRight(rest, " ")))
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
	if object := data.Get("object"); event.Object.Kind == "Event" && object.Get("reason").Exists() {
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

// NewLogger returns a logger that prints only the messages, for people.
func NewLogger(out *Stream) *slog.Logger { return slog.New(sentenceLog{out}) }

// sentenceLog prints the feed's log for people. Its messages are whole without their attributes.
type sentenceLog struct{ stream *Stream }

func (l sentenceLog) Handle(_ context.Context, record slog.Record) error {
	switch c := l.stream; record.Level {
	case slog.LevelError:
		c.Printf("%s%s\n", c.Paint(Bad, "error: "), Sanitize(record.Message))
	case slog.LevelWarn:
		c.Printf("%s%s\n", c.Paint(Caution, "warning: "), Sanitize(record.Message))
	default:
		c.Printf("%s\n", c.Paint(Faint, record.Message))
	}
	return nil
}

func (sentenceLog) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }
func (l sentenceLog) WithAttrs([]slog.Attr) slog.Handler             { return l }
func (l sentenceLog) WithGroup(string) slog.Handler                  { return l }
