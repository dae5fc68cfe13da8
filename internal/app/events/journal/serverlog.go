package journal

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/landfall-dev/landfall/internal/app/events/journal/filestore"
)

// serverLog reads the embedded server's log to learn why it failed. Its clients cannot tell: they just get no answer.
type serverLog struct {
	// firstError is the first error that the server logged.
	firstError atomic.Pointer[string]
	fail       func(cause error)
}

func (l *serverLog) Errorf(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	l.firstError.CompareAndSwap(nil, &text)
	l.failOnWriteError(text)
}

func (l *serverLog) Warnf(format string, args ...any) {
	// The server says this just before it truncates the block file, and waits for the call to return.
	if strings.Contains(format, "corrupt record state in %s") && len(args) > 0 {
		l.fail(ErrDamaged)
		_ = filestore.Rescue(fmt.Sprint(args[0])) // without a copy, the repair counts the rest of the file as lost
		return
	}
	l.failOnWriteError(fmt.Sprintf(format, args...))
}

// After one failed write the server refuses all others to that stream, until it is restarted.
func (l *serverLog) failOnWriteError(text string) {
	lower := strings.ToLower(text)
	if saysDiskFull(text) || strings.Contains(lower, "critical write error") || strings.Contains(lower, "disabling jetstream") {
		l.fail(writeError(errors.New(text)))
	}
}

func (l *serverLog) Fatalf(format string, args ...any) { l.Errorf(format, args...) }
func (*serverLog) Noticef(string, ...any)              {}
func (*serverLog) Debugf(string, ...any)               {}
func (*serverLog) Tracef(string, ...any)               {}

// saysDiskFull matches by text, because the server passes errors on as text. The phrases are those of Unix, for a
// disk and for a quota, and that of Windows.
func saysDiskFull(text string) bool {
	return strings.Contains(text, "no space left") || strings.Contains(text, "quota exceeded") || strings.Contains(text, "not enough space")
}

func writeError(err error) error {
	if saysDiskFull(err.Error()) {
		return ErrDiskFull
	}
	return fmt.Errorf("it cannot be written to: %w", err)
}
