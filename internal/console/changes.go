package console

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/landfall-dev/landfall/feed"
	"github.com/landfall-dev/landfall/internal/agent/access"
	"github.com/landfall-dev/landfall/internal/app/events/journal"
	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/manifest"
)

const mostFields = 40

type changesView struct {
	changeFilter
	HasFeed, Local, Filtered bool
	Coverage                 coverage
	Changes                  []changeView
	// LiveURL is set on a page of older changes, and PauseURL on the newest.
	LiveURL, PauseURL, OlderURL string
}

type changeView struct {
	Sequence   journal.Sequence
	Time       time.Time
	Object     manifest.ID
	Verb, Note string
	Authors    []author
	Fields     []fieldView
	// More counts the fields that are left out.
	More int
	// Routine is set if only the status changed.
	Routine bool
}

type fieldView struct {
	Path string
	valueChange
}

func changesPage(v *visit) (*page, error) {
	parameter := func(name string) string { return strings.TrimSpace(v.query.Get(name)) }
	view := &changesView{
		changeFilter: changeFilter{parameter("kind"), parameter("namespace"), parameter("name"), v.query.Has("status")},
		HasFeed:      v.agent.HasFeed(), Local: v.isLocal(),
	}
	view.Filtered = view.Kind+view.Namespace+view.Name != ""
	filter, console := view.changeFilter, v.Console
	before, _ := strconv.ParseUint(parameter("before"), 10, 64) // anything else means the newest
	changes, err := observe(v, fmt.Sprintf("changes %#v %d", filter, before), v.recentChanges(filter, journal.Sequence(before)))
	if err == nil && view.HasFeed && (view.Filtered || len(changes) == 0) {
		cover := func(ctx context.Context, caller *access.Caller) (coverage, error) {
			return console.coverageOf(ctx, caller, filter)
		}
		view.Coverage, err = observe(v, fmt.Sprintf("coverage %#v", filter), poll(access.Freshness, cover))
	}
	if err != nil {
		return nil, err
	}
	for _, change := range changes {
		view.Changes = append(view.Changes, v.showChange(change))
	}
	if before != 0 {
		view.LiveURL = v.here("before", "")
	} else if len(changes) > 0 {
		view.PauseURL = v.here("before", fmt.Sprint(changes[0].Sequence+1))
	}
	if len(changes) == pageSize {
		view.OlderURL = v.here("before", fmt.Sprint(changes[pageSize-1].Sequence))
	}
	return &page{Title: "Changes", Section: "changes", template: "changes", view: view}, nil
}

func (v *visit) showChange(change loggedChange) changeView {
	view := changeView{
		Sequence: change.Sequence, Time: change.Time, Object: change.Object, More: max(0, len(change.Changes)-mostFields), Routine: true,
		Verb: map[feed.Type]string{feed.Add: "added", feed.Update: "changed", feed.Delete: "removed"}[change.Type], Authors: change.authors,
	}
	if change.LeftFilter {
		view.Note = "still exists, but is no longer watched"
	} else if change.Inferred {
		view.Note = "inferred after a gap"
	}
	if len(change.Changes) == 0 {
		return view
	}
	hide, err := v.concealerOf(change.Object.Namespace, ownership.Of(change.state))
	if err != nil {
		view.Note = "its fields are withheld: " + err.Error()
		view.More = 0
		return view
	}
	if change.pod != nil {
		hide = hide.forPod(change.pod)
	}
	for _, field := range change.Changes[:len(change.Changes)-view.More] {
		view.Routine = view.Routine && isInStatus(field.Path)
		view.Fields = append(view.Fields, showField(hide, change.Object, field))
	}
	return view
}

// showField does not rely on the feed's redaction, which a watch can turn off.
func showField(hide concealer, id manifest.ID, field feed.FieldChange) fieldView {
	steps := stepsOf(field.Path)
	return fieldView{strings.Join(steps, "."), hide.change(id, steps, field.Old, field.New)}
}

// stepsOf returns the keys and list indexes of a JSON Pointer.
func stepsOf(pointer string) []string {
	steps := strings.Split(pointer, "/")[1:]
	for i, step := range steps {
		steps[i] = strings.NewReplacer("~1", "/", "~0", "~").Replace(step)
	}
	return steps
}
