package terminal

import (
	"time"

	"github.com/landfall-dev/landfall/rollout"
)

const (
	// A notice is held until no other has come for noticePause, so that its repeats can join it.
	noticePause = 500 * time.Millisecond
	// longestHold keeps a steady flow of notices from holding the first one back for ever.
	longestHold = 5 * time.Second
)

// notices folds a run's warnings and its other remarks. It is not safe for concurrent use.
type notices struct {
	warnings, remarks fold
	// said holds the texts of the remarks that have been printed.
	said           map[string]bool
	oldest, newest time.Time
}

// add takes an event that has only a message, and returns the lines to print at once. A notice about no object has
// nothing to be folded with. The first remark of its kind tells what the run is doing, so it must keep its place.
func (n *notices) add(s *Stream, event rollout.Event) []string {
	name, text := splitEvent(event)
	held := &n.warnings
	switch isWarning := event.Type == rollout.EventWarning; {
	case isWarning && name == "":
		return []string{s.warningLine(text)}
	case isWarning:
	case name != "" && n.said[text]:
		held = &n.remarks
	default:
		if n.said == nil {
			n.said = map[string]bool{}
		}
		n.said[text] = true
		return []string{s.paint(faint, name+text)}
	}
	n.newest = time.Now()
	if n.warnings.isEmpty() && n.remarks.isEmpty() {
		n.oldest = n.newest
	}
	held.add(name, text)
	return nil
}

func (n *notices) areDue() bool {
	return time.Since(n.newest) >= noticePause || time.Since(n.oldest) >= longestHold
}

// take returns the lines that were held, ready for the stream.
func (n *notices) take(s *Stream) []string {
	var lines []string
	for _, warning := range n.warnings.take() {
		lines = append(lines, s.warningLine(warning))
	}
	for _, remark := range n.remarks.take() {
		lines = append(lines, s.paint(faint, remark))
	}
	return lines
}

// NewNotices returns a view for a command that only asks, such as diff.
// It holds what can be folded until it is stopped.
func NewNotices(out *Stream) Progress { return &noticeView{stream: out} }

type noticeView struct {
	stream  *Stream
	notices notices
}

func (v *noticeView) Show(event rollout.Event) {
	if event.Type == rollout.EventWarning || event.Type == rollout.EventInfo {
		v.print(v.notices.add(v.stream, event))
	}
}

func (v *noticeView) Stop() { v.print(v.notices.take(v.stream)) }

func (v *noticeView) print(lines []string) {
	for _, line := range lines {
		v.stream.Printf("%s\n", line)
	}
}
