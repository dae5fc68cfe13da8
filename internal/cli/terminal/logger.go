package terminal

import (
	"context"
	"log/slog"
)

// NewLogger returns a logger that prints only the messages, for people.
func NewLogger(out *Stream) *slog.Logger { return slog.New(messageHandler{out}) }

// messageHandler prints a record's message and drops its attributes. The feed's messages are complete without them.
type messageHandler struct{ stream *Stream }

func (l messageHandler) Handle(_ context.Context, record slog.Record) error {
	switch s := l.stream; record.Level {
	case slog.LevelError:
		s.Printf("%s%s\n", s.paint(bad, "error: "), Sanitize(record.Message))
	case slog.LevelWarn:
		s.Printf("%s%s\n", s.paint(caution, "warning: "), Sanitize(record.Message))
	default:
		s.Printf("%s\n", s.paint(faint, record.Message))
	}
	return nil
}

func (messageHandler) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelInfo
}
func (l messageHandler) WithAttrs([]slog.Attr) slog.Handler { return l }
func (l messageHandler) WithGroup(string) slog.Handler      { return l }
