package terminal

import (
	"fmt"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/landfall-dev/landfall/podio"
)

// PrintLogLine prints a line of a container's log, after its pod and its time if those are asked for.
func PrintLogLine(s *Stream, line podio.Line, withPod, withTime bool) error {
	head := ""
	if withPod {
		head = s.paint(accent, "["+line.Pod+"/"+line.Container+"]") + " "
	}
	if withTime {
		head += s.paint(faint, line.Time.Format(time.RFC3339Nano)) + " "
	}
	text := line.Text
	if s.terminal { // a file or a pipe gets the bytes as they are
		text = Sanitize(ansi.Strip(strings.TrimSuffix(text, "\r")))
	}
	_, err := fmt.Fprintln(s, s.inert(head+text))
	return err
}
