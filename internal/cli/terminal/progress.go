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

// Progress shows a run's events on standard error.
type Progress interface {
	Show(rollout.Event)
	Stop()
}

// NewProgress returns a live view on a terminal, and otherwise one that prints a line for each event.
func NewProgress(out *Stream) Progress {
	if !out.terminal {
		return plainProgress{stream: out, began: time.Now()}
	}
	view := &liveProgress{region: region{stream: out}, began: time.Now(), rows: map[manifest.ID]*progressRow{}, done: make(chan struct{})}
	view.drawing.Go(view.animate)
	return view
}

type plainProgress struct {
	stream *Stream
	began  time.Time
}

func (p plainProgress) Show(event rollout.Event) {
	text := event.String()
	if event.Type == rollout.EventWarning {
		text = "warning: " + text
	}
	p.stream.Line(fmt.Sprintf("%5.1fs  %s", time.Since(p.began).Seconds(), text))
}

func (plainProgress) Stop() {}

// liveProgress keeps a row for each object that is still under way, and counts the rest.
type liveProgress struct {
	region  region
	began   time.Time
	done    chan struct{}
	drawing sync.WaitGroup

	mu      sync.Mutex
	order   []manifest.ID
	rows    map[manifest.ID]*progressRow
	lasting []string
}

type progressRow struct {
	action           rollout.Action
	state            health.State
	message, problem string
}

func (v *liveProgress) Show(event rollout.Event) {
	v.mu.Lock()
	defer v.mu.Unlock()
	c := v.region.stream
	switch event.Type {
	case rollout.EventWarning:
		v.lasting = append(v.lasting, c.Paint(Caution, "warning: ")+Sanitize(event.String()))
	case rollout.EventAction:
		row := v.row(event.Object)
		row.action, row.state = event.Action, cmp.Or(event.Health, row.state)
	case rollout.EventHealth:
		row := v.row(event.Object)
		if event.Health == health.Healthy || event.Health == health.Terminating && row.state != health.Terminating {
			row.problem = ""
		}
		row.state, row.message = event.Health, event.Message
	case rollout.EventProblem:
		v.row(event.Object).problem = strings.TrimPrefix(event.String(), event.Object.Short()+": ")
	default:
		v.lasting = append(v.lasting, c.Paint(Faint, event.String()))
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
			v.region.draw(v.lasting, nil)
			return
		case <-ticker.C:
			v.mu.Lock()
			lasting, rows := v.lasting, v.render(string(spinner[frame%len(spinner)]))
			v.lasting = nil
			v.mu.Unlock()
			v.region.draw(lasting, rows)
		}
	}
}

func (v *liveProgress) render(spinner string) []string {
	c := v.region.stream
	var troubled, busy []string
	var actions []rollout.Action
	settled := 0
	for _, id := range v.order {
		row := v.rows[id]
		actions = append(actions, row.action)
		line := fmt.Sprintf("  %s %s  %s", c.Paint(stateStyle(row.state), stateMark(row.state)), Sanitize(id.Short()), c.Paint(Faint, row.message))
		switch {
		case row.action == rollout.Deleted && row.state == health.Missing:
		case row.problem != "":
			troubled = append(troubled, line, "      "+c.Paint(Caution, row.problem))
		case row.state == health.Healthy:
			settled++
		case row.state != "":
			busy = append(busy, line)
		}
	}
	summary := countActions(actions)
	if settled > 0 {
		summary = append(summary, fmt.Sprintf("%d ready", settled))
	}
	head := fmt.Sprintf("%s %s  %s", c.Paint(Accent, spinner), Elapsed(v.began), strings.Join(summary, ", "))
	return slices.Concat([]string{head}, troubled, busy)
}

func (v *liveProgress) Stop() {
	close(v.done)
	v.drawing.Wait()
}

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
		return Good
	case health.Failed, health.Missing:
		return Bad
	default:
		return Caution
	}
}

func Elapsed(since time.Time) string {
	duration := time.Since(since)
	if duration < 10*time.Second {
		return fmt.Sprintf("%.1fs", duration.Seconds())
	}
	return duration.Round(time.Second).String()
}
