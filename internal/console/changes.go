package console

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/landfall-dev/landfall/feed"
	"github.com/landfall-dev/landfall/internal/agent/access"
	"github.com/landfall-dev/landfall/internal/app/events/journal"
	"github.com/landfall-dev/landfall/manifest"
)

const mostFields = 40

type changesView struct {
	journal.Filter
	HasFeed, Local, Filtered bool
	// WithStatus also shows the updates that touch only a status, which far outnumber the others.
	WithStatus bool
	Changes    []changeView
	// LiveURL is set on a page of older changes, and PauseURL on the newest.
	LiveURL, PauseURL, OlderURL string
}

type changeView struct {
	Sequence   journal.Sequence
	Time       time.Time
	Object     manifest.ID
	Verb, Note string
	Fields     []fieldView
	// More counts the fields that are left out.
	More int
	// Routine is set if only the status changed.
	Routine bool
}

type fieldView struct{ Path, Old, New string }

// loggedChange is a change without the whole objects, which the timeline does not show.
type loggedChange struct {
	journal.Event `json:"-"`
	Type          feed.Type          `json:"type"`
	Changes       []feed.FieldChange `json:"changes"`
	Inferred      bool               `json:"inferred"`
	LeftFilter    bool               `json:"leftFilter"`
}

func changesPage(v *visit) (*page, error) {
	parameter := func(name string) string { return strings.TrimSpace(v.query.Get(name)) }
	view := &changesView{
		Filter:  journal.Filter{Kind: parameter("kind"), Namespace: parameter("namespace"), Name: parameter("name")},
		HasFeed: v.agent.HasFeed(), Local: v.isLocal(), WithStatus: v.query.Has("status"),
	}
	view.Filtered = view.Kind+view.Namespace+view.Name != ""
	before, _ := strconv.ParseUint(parameter("before"), 10, 64) // anything else means the newest
	name := fmt.Sprintf("changes %q %q %q %v %d", view.Kind, view.Namespace, view.Name, view.WithStatus, before)
	changes, err := observe(v, name, v.recentChanges(view.Filter, view.WithStatus, journal.Sequence(before)))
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

// recentChanges reads the log again when it has grown, and when the user's rights may have changed.
func (c *Console) recentChanges(filter journal.Filter, withStatus bool, before journal.Sequence) source[[]loggedChange] {
	// The name is matched as a substring, since nobody knows a pod's full name by heart.
	part := filter.Name
	filter.Name, filter.Allow = "", func(event journal.Event) bool {
		return strings.Contains(event.Object.Name, part) && (withStatus || !isStatusUpdate(event))
	}
	var (
		changes []loggedChange
		readTo  journal.Sequence
		readAt  time.Time
	)
	return poll(journalEvery, func(ctx context.Context, caller *access.Caller) ([]loggedChange, error) {
		end, err := c.agent.ChangesEnd(ctx)
		nothingNew := end == readTo || before != 0
		if err != nil || nothingNew && time.Since(readAt) < access.Freshness {
			return changes, err
		}
		events, err := c.agent.Changes(ctx, caller, before, filter, pageSize)
		if err != nil {
			return nil, err
		}
		read := make([]loggedChange, len(events))
		for i, event := range events {
			if err := json.Unmarshal(event.Data, &read[i]); err != nil {
				return nil, fmt.Errorf("read change %d: %w", event.Sequence, err)
			}
			event.Data = nil
			read[i].Event = event
		}
		changes, readTo, readAt = read, end, time.Now()
		return changes, nil
	})
}

func isStatusUpdate(event journal.Event) bool {
	paths := gjson.GetBytes(event.Data, "changes.#.path").Array()
	return len(paths) > 0 && !slices.ContainsFunc(paths, func(path gjson.Result) bool { return !isInStatus(path.Str) })
}

func isInStatus(pointer string) bool { return strings.HasPrefix(pointer+"/", "/status/") }

func (v *visit) showChange(change loggedChange) changeView {
	view := changeView{
		Sequence: change.Sequence, Time: change.Time, Object: change.Object, More: max(0, len(change.Changes)-mostFields), Routine: true,
		Verb: map[feed.Type]string{feed.Add: "added", feed.Update: "changed", feed.Delete: "removed"}[change.Type],
	}
	if change.LeftFilter {
		view.Note = "still exists, but is no longer watched"
	} else if change.Inferred {
		view.Note = "inferred after a gap"
	}
	if len(change.Changes) == 0 {
		return view
	}
	hide, err := v.concealerFor(change.Object.Namespace)
	if err != nil {
		view.Note = "its fields are withheld: " + err.Error()
		view.More = 0
		return view
	}
	for _, field := range change.Changes[:len(change.Changes)-view.More] {
		view.Routine = view.Routine && isInStatus(field.Path)
		view.Fields = append(view.Fields, showField(hide, change.Object, field))
	}
	return view
}

// showField does not rely on the feed's redaction, which a watch can turn off.
func showField(hide concealer, id manifest.ID, field feed.FieldChange) fieldView {
	path := strings.Split(field.Path, "/")[1:]
	for i, step := range path {
		path[i] = strings.NewReplacer("~1", "/", "~0", "~").Replace(step)
	}
	show := func(raw json.RawMessage) string {
		var value any
		if len(raw) == 0 || utiljson.Unmarshal(raw, &value) != nil {
			return ""
		}
		var text strings.Builder
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(hide.field(id, path, value)) // it was JSON a moment ago
		return shorten(strings.TrimSpace(text.String()))
	}
	return fieldView{strings.Join(path, "."), show(field.Old), show(field.New)}
}
