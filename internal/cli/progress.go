package cli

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

// progress shows a run's events on standard error.
type progress interface {
	show(rollout.Event)
	stop()
}

func (a *app) newProgress() progress {
	if !a.err.terminal {
		return plainProgress{console: a.err, began: time.Now()}
	}
	view := &liveProgress{region: region{console: a.err}, began: time.Now(), rows: map[manifest.ID]*progressRow{}, done: make(chan struct{})}
	view.drawing.Go(view.animate)
	return view
}

type plainProgress struct {
	console *console
	began   time.Time
}

func (p plainProgress) show(event rollout.Event) {
	text := event.String()
	if event.Type == rollout.EventWarning {
		text = "warning: " + text
	}
	p.console.line(fmt.Sprintf("%5.1fs  %s", time.Since(p.began).Seconds(), text))
}

func (plainProgress) stop() {}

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

func (v *liveProgress) show(event rollout.Event) {
	v.mu.Lock()
	defer v.mu.Unlock()
	c := v.region.console
	switch event.Type {
	case rollout.EventWarning:
		v.lasting = append(v.lasting, c.paint(caution, "warning: ")+inert(event.String()))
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
		v.lasting = append(v.lasting, c.paint(faint, event.String()))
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
	c := v.region.console
	var troubled, busy []string
	var actions []rollout.Action
	settled := 0
	for _, id := range v.order {
		row := v.rows[id]
		actions = append(actions, row.action)
		line := fmt.Sprintf("  %s %s  %s", c.paint(stateStyle(row.state), stateMark(row.state)), inert(id.Short()), c.paint(faint, row.message))
		switch {
		case row.action == rollout.Deleted && row.state == health.Missing:
		case row.problem != "":
			troubled = append(troubled, line, "      "+c.paint(caution, row.problem))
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
	head := fmt.Sprintf("%s %s  %s", c.paint(accent, spinner), elapsed(v.began), strings.Join(summary, ", "))
	return slices.Concat([]string{head}, troubled, busy)
}

func (v *liveProgress) stop() {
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
		return good
	case health.Failed, health.Missing:
		return bad
	default:
		return caution
	}
}

func elapsed(since time.Time) string {
	duration := time.Since(since)
	if duration < 10*time.Second {
		return fmt.Sprintf("%.1fs", duration.Seconds())
	}
	return duration.Round(time.Second).String()
}
