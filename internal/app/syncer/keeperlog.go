package syncer

import (
	"context"
	"log/slog"
)

// keeperLog turns the keeper's own troubles into warnings. It drops the entries about drift, which have events of their own.
type keeperLog struct{ *Syncer }

func (l keeperLog) Handle(_ context.Context, record slog.Record) error {
	details := map[string]string{}
	record.Attrs(func(attribute slog.Attr) bool {
		details[attribute.Key] = attribute.Value.String()
		return true
	})
	if details["error"] == "" {
		return nil
	}
	event := Event{Type: EventWarning, Message: record.Message + ": " + details["error"]}
	if details["release"] == "" {
		l.tell(event)
	} else {
		l.tellOf(key{details["namespace"], details["release"]}, event)
	}
	return nil
}

func (keeperLog) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }
func (l keeperLog) WithAttrs([]slog.Attr) slog.Handler             { return l }
func (l keeperLog) WithGroup(string) slog.Handler                  { return l }
