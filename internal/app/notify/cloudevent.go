package notify

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"time"

	"github.com/landfall-dev/landfall/internal/app/events/journal"
	"github.com/landfall-dev/landfall/rollout"
)

const (
	eventType = "dev.landfall.deploy.ended"
	// eventLimit leaves room for the attributes within 64 KB, the size that the specification has every intermediary forward.
	eventLimit = 60_000
)

type eventData struct {
	Result      string         `json:"result"`
	Cause       string         `json:"cause,omitempty"`
	Name        string         `json:"name,omitempty"`
	Environment string         `json:"environment,omitempty"`
	Source      string         `json:"source,omitempty"`
	Commit      string         `json:"commit,omitempty"`
	Author      string         `json:"author,omitempty"`
	Subject     string         `json:"subject,omitempty"`
	Counts      map[string]int `json:"counts"`
	Releases    []eventRelease `json:"releases"`
	Omitted     int            `json:"omitted,omitempty"`
}

type eventRelease struct {
	Name      string         `json:"name,omitempty"`
	Namespace string         `json:"namespace,omitempty"`
	Cluster   string         `json:"cluster,omitempty"`
	Result    string         `json:"result"`
	Cause     string         `json:"cause,omitempty"`
	Revision  int            `json:"revision,omitempty"`
	Rollback  *eventRollback `json:"rollback,omitempty"`
	State     string         `json:"state,omitempty"`
	Seconds   float64        `json:"seconds"`
}

type eventRollback struct {
	Revision int             `json:"revision"`
	Verdict  rollout.Verdict `json:"verdict"`
}

func cloudEvent(s summary) journal.Event {
	data := eventData{
		Result: s.outcome.word(), Cause: oneLine(s.cause(), 1000), Name: oneLine(s.Name, 253), Environment: oneLine(s.Environment, 253),
		Source: oneLine(s.Source, 500), Commit: oneLine(cmp.Or(s.Commit.GitCommit(), s.Commit.ID), 200), Author: oneLine(s.Commit.Author, 200),
		Subject: oneLine(s.Commit.Subject, 200), Counts: map[string]int{}, Releases: []eventRelease{},
	}
	for _, r := range s.rows {
		data.Counts[r.outcome.word()]++
	}
	size := len(encode(data))
	for _, r := range s.rows {
		release := r.forEvent()
		size += len(encode(release)) + len(",")
		if size > eventLimit {
			break
		}
		data.Releases = append(data.Releases, release)
	}
	data.Omitted = len(s.rows) - len(data.Releases)
	return journal.Event{
		ID: rand.Text(), Type: eventType, Source: "/landfall/deploys", Subject: cmp.Or(data.Environment, data.Name),
		Time: time.Now(), Data: encode(data),
	}
}

func (r row) forEvent() eventRelease {
	release := eventRelease{
		Name: oneLine(r.Name, 253), Namespace: oneLine(r.Namespace, 253), Cluster: oneLine(r.Cluster, 253), Result: r.outcome.word(),
		Cause: oneLine(r.cause, 1000), State: r.State, Seconds: r.Took.Round(time.Millisecond).Seconds(),
	}
	if r.Result != nil {
		release.Revision = r.Result.Revision
		if rollback := r.Result.Rollback; rollback != nil {
			release.Rollback = &eventRollback{rollback.Revision, rollback.Verdict}
		}
	}
	return release
}

func encode[T any](document T) []byte {
	data, _ := json.Marshal(document) // text and finite numbers always encode
	return data
}
