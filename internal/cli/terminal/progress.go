package terminal

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// Progress shows a run's events.
type Progress interface {
	Show(rollout.Event)
	// Stop clears the live view. Call it once, before anything else is printed.
	Stop()
}

// NewProgress returns a live view on a terminal, and otherwise one that prints lines for a log.
func NewProgress(out *Stream) Progress {
	if !out.terminal {
		return newPlainProgress(out, nil)
	}
	view := &liveProgress{region: region{stream: out}, began: time.Now(), rows: map[manifest.ID]*progressRow{}, done: make(chan struct{})}
	view.drawing.Go(view.animate)
	return view
}

// liveProgress keeps a row for each object that is still under way, and counts the rest.
type liveProgress struct {
	region  region
	began   time.Time
	done    chan struct{}
	drawing sync.WaitGroup

	mu    sync.Mutex
	order []manifest.ID
	rows  map[manifest.ID]*progressRow
	// permanent holds the lines that are yet to be printed above the live rows, where they stay.
	permanent []string
	notices   notices
}

type progressRow struct {
	action           rollout.Action
	hook             string
	state            health.State
	message, problem string
}

func (v *liveProgress) Show(event rollout.Event) {
	v.mu.Lock()
	defer v.mu.Unlock()
	s := v.region.stream
	switch event.Type {
	case rollout.EventAction:
		row := v.row(event.Object)
		row.action, row.hook = event.Action, event.Hook
		row.state = cmp.Or(event.Health, row.state)
	case rollout.EventHealth:
		row := v.row(event.Object)
		beginsToTerminate := event.Health == health.Terminating && row.state != health.Terminating
		if event.Health == health.Healthy || beginsToTerminate {
			row.problem = ""
		}
		row.state = event.Health
		row.message = event.Message
	case rollout.EventProblem:
		v.row(event.Object).problem = strings.TrimPrefix(event.String(), event.Object.Short()+": ")
	default:
		v.permanent = append(v.permanent, v.notices.add(s, event)...)
	}
}

func (v *liveProgress) row(id manifest.ID) *progressRow {
	if v.rows[id] == nil {
		v.rows[id] = &progressRow{}
		v.order = append(v.order, id)
	}
	return v.rows[id]
}

func (v *liveProgress) animate() {
	spinner := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	ticker := time.NewTicker(100 * time.Millisecond)
	defer ticker.Stop()
	for frame := 0; ; frame++ {
		select {
		case <-v.done:
			v.region.draw(append(v.permanent, v.notices.take(v.region.stream)...), nil)
			return
		case <-ticker.C:
			v.mu.Lock()
			permanent := v.permanent
			if v.notices.areDue() {
				permanent = append(permanent, v.notices.take(v.region.stream)...)
			}
			rows := v.render(string(spinner[frame%len(spinner)]))
			v.permanent = nil
			v.mu.Unlock()
			v.region.draw(permanent, rows)
		}
	}
}

func (v *liveProgress) render(spinner string) []string {
	s := v.region.stream
	var withProblem, busy []string
	var actions []rollout.Action
	ready := 0
	for _, id := range v.order {
		row := v.rows[id]
		if row.hook == "" {
			actions = append(actions, row.action)
		}
		line := fmt.Sprintf("  %s %s  %s", s.mark(row.state), Sanitize(nameOf(id, row.hook)), s.paint(faint, row.message))
		switch {
		case row.action == rollout.Deleted && row.state == health.Missing:
		case row.problem != "":
			withProblem = append(withProblem, line, "      "+s.paint(caution, row.problem))
		case row.state == health.Healthy && row.hook != "":
		case row.state == health.Healthy:
			ready++
		case row.state != "":
			busy = append(busy, line)
		}
	}
	summary := countActions(actions)
	if ready > 0 {
		summary = append(summary, fmt.Sprintf("%d ready", ready))
	}
	head := fmt.Sprintf("%s %s  %s", s.paint(accent, spinner), Elapsed(v.began), strings.Join(summary, ", "))
	return slices.Concat([]string{head}, withProblem, busy)
}

func (v *liveProgress) Stop() {
	close(v.done)
	v.drawing.Wait()
}

// mark returns the symbol of a state, in its colour.
func (s *Stream) mark(state health.State) string { return s.paint(stateStyle(state), stateMark(state)) }

func stateMark(state health.State) string {
	switch state {
	case health.Healthy:
		return "✓"
	case health.Failed, health.Missing:
		return "✗"
	case health.Suspended:
		return "‖"
	case health.Unknown:
		return "?"
	default:
		return "…"
	}
}

func stateStyle(state health.State) ansi.Style {
	switch state {
	case health.Healthy:
		return good
	case health.Failed, health.Missing:
		return bad
	default:
		return caution
	}
}

// Elapsed returns the time since a moment, to a tenth of a second while it is short.
func Elapsed(since time.Time) string {
	duration := time.Since(since)
	if duration < 10*time.Second {
		return fmt.Sprintf("%.1fs", duration.Seconds())
	}
	return duration.Round(time.Second).String()
}
