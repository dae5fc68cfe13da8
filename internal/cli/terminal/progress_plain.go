package terminal

import (
	"cmp"
	"sync"
	"time"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

const (
	// slowAfter is how long an object is waited for before a log says so, and the least time between its lines.
	slowAfter = 2 * time.Second
	// roundLength is how often the log is brought up to date. The objects of one round can share a line.
	roundLength = time.Second
)

// plainProgress is the view for a log. It prints changes and problems as they come, and the health of an object only
// if that keeps the run waiting.
type plainProgress struct {
	stream *Stream
	// showChange, if it is set, prints a change in place of this view.
	showChange func(rollout.Event)
	began      time.Time
	done       chan struct{}
	ticking    sync.WaitGroup

	mu      sync.Mutex
	notices notices
	order   []manifest.ID
	waits   map[manifest.ID]*wait
	// hasNews is set if a wait that the log has shown has ended since.
	hasNews bool
}

// wait is what the log knows of one object.
type wait struct {
	hook      string
	isRemoved bool
	// latest is the last event about the object's health.
	latest rollout.Event
	// shown is what the log last said that the object waits for. It is empty if the log does not have it as waiting.
	shown string
	// since is when the wait began, or when it was last shown.
	since time.Time
}

func newPlainProgress(out *Stream, showChange func(rollout.Event)) *plainProgress {
	p := &plainProgress{stream: out, showChange: showChange, began: time.Now(), done: make(chan struct{}), waits: map[manifest.ID]*wait{}}
	p.ticking.Go(p.tick)
	return p
}

func (p *plainProgress) Show(event rollout.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch event.Type {
	case rollout.EventAction:
		p.showAction(event)
	case rollout.EventHealth:
		w := p.waitFor(event.Object)
		if w.isOver() {
			w.since = time.Now()
		}
		w.latest = event
		p.hasNews = p.hasNews || w.isOver() && w.shown != ""
	case rollout.EventProblem:
		event.Hook = cmp.Or(event.Hook, p.waitFor(event.Object).hook)
		name, text := splitEvent(event)
		p.print(append(p.notices.take(p.stream), Sanitize(name+text))...)
	default:
		if p.hasNews {
			p.printNews(false)
		}
		p.print(p.notices.add(p.stream, event)...)
	}
}

func (p *plainProgress) showAction(event rollout.Event) {
	// A wait that has ended is told first, or the log would read as if the next hook or wave had not waited for it.
	if isChange(event.Action) && p.hasNews {
		p.printNews(false)
	}
	// The action's own line ends what the log has said of the object so far.
	*p.waitFor(event.Object) = wait{hook: event.Hook, isRemoved: event.Action == rollout.Deleted || event.Action == rollout.Pruned}
	switch {
	case !isChange(event.Action):
	case p.showChange != nil:
		p.showChange(event)
	default:
		name, text := splitEvent(event)
		p.print(Sanitize(name + text))
	}
}

func (p *plainProgress) waitFor(id manifest.ID) *wait {
	if p.waits[id] == nil {
		p.waits[id] = &wait{}
		p.order = append(p.order, id)
	}
	return p.waits[id]
}

// isOver is also true of a suspended object, for which a warning is given.
func (w *wait) isOver() bool {
	state := w.latest.Health
	return state == "" || state == health.Healthy || state == health.Suspended || state == health.Missing && w.isRemoved
}

func (p *plainProgress) tick() {
	ticker := time.NewTicker(roundLength)
	defer ticker.Stop()
	for {
		select {
		case <-p.done:
			return
		case <-ticker.C:
			p.round()
		}
	}
}

func (p *plainProgress) round() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.notices.areDue() {
		p.print(p.notices.take(p.stream)...)
	}
	p.printNews(true)
}

// printNews says which waits have ended, and with slow also which have lasted.
func (p *plainProgress) printNews(slow bool) {
	p.hasNews = false
	var news fold
	for _, id := range p.order {
		w := p.waits[id]
		name := nameOf(id, cmp.Or(w.latest.Hook, w.hook))
		switch {
		case w.isOver() && w.shown != "":
			w.shown = ""
			news.add(name, " "+endWord(w.latest.Health))
		case slow && !w.isOver() && time.Since(w.since) >= slowAfter:
			if _, text := splitEvent(w.latest); text != w.shown {
				w.shown, w.since = text, time.Now()
				news.add(name, text)
			}
		}
	}
	for _, line := range news.take() {
		p.print(Sanitize(line))
	}
}

func endWord(state health.State) string {
	if state == health.Missing {
		return "gone"
	}
	return string(state)
}

// print takes lines that are sanitized already.
func (p *plainProgress) print(lines ...string) {
	for _, line := range lines {
		p.stream.Printf("%5.1fs  %s\n", time.Since(p.began).Seconds(), line)
	}
}

// Stop prints no health, since the result is about to say how each wait ended.
func (p *plainProgress) Stop() {
	close(p.done)
	p.ticking.Wait()
	p.print(p.notices.take(p.stream)...)
}
