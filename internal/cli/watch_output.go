package cli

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
	console *console
	lines   sink.Sink
	json    bool

	mu sync.Mutex
	// The columns only grow, since rows are printed as they come.
	namespaceWidth, objectWidth int
}

var changeStyles = map[string]ansi.Style{"ADD": good, "UPDATE": accent, "DELETE": bad}

func (p *changePrinter) Send(ctx context.Context, event journal.Event) error {
	// Only Landfall's own format has what the table shows.
	if p.json || !strings.HasPrefix(event.Type, "dev.landfall.change.") {
		return p.lines.Send(ctx, event)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	c, data := p.console, gjson.ParseBytes(event.Data)
	namespace, object, kind := cmp.Or(event.Object.Namespace, "-"), inert(event.Object.Short()), data.Get("type").Str
	header := p.objectWidth == 0
	p.namespaceWidth, p.objectWidth = max(p.namespaceWidth, len(namespace), 12), max(p.objectWidth, len(object), 32)
	if header {
		c.printf("%s\n", c.paint(strong, fmt.Sprintf("%-8s  %-6s  %-*s  %-*s  %s", "TIME", "TYPE", p.namespaceWidth, "NAMESPACE", p.objectWidth, "OBJECT", "CHANGES")))
	}
	rest := fmt.Sprintf("%-*s  %-*s  %s", p.namespaceWidth, namespace, p.objectWidth, object, summarizeChange(event, data))
	_, err := fmt.Fprintf(c, "%s  %s  %s\n", c.paint(faint, event.Time.Local().Format(time.TimeOnly)),
		c.paint(changeStyles[kind], fmt.Sprintf("%-6s", kind)), inert(strings.TrimRight(rest, " ")))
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
	return ansi.Truncate(inert(value.Raw), 32, "…")
}

// sentenceLog prints the feed's log for people. Its messages are whole without their attributes.
type sentenceLog struct{ console *console }

func (l sentenceLog) Handle(_ context.Context, record slog.Record) error {
	switch c := l.console; record.Level {
	case slog.LevelError:
		c.printf("%s%s\n", c.paint(bad, "error: "), inert(record.Message))
	case slog.LevelWarn:
		c.printf("%s%s\n", c.paint(caution, "warning: "), inert(record.Message))
	default:
		c.printf("%s\n", c.paint(faint, record.Message))
	}
	return nil
}

func (sentenceLog) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }
func (l sentenceLog) WithAttrs([]slog.Attr) slog.Handler             { return l }
func (l sentenceLog) WithGroup(string) slog.Handler                  { return l }
