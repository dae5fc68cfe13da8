package console

import (
	"context"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/feed"
	"github.com/landfall-dev/landfall/internal/agent/access"
	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/k8s/edit"
)

// recordLag is how long after a change its user is still looked for. A run notes a write only after it has made it.
const recordLag = time.Minute

// author is who made a change.
type author struct {
	// Manager is the field manager. User is set if that is Landfall's, and a revision or a job says who ran it.
	Manager, User string
}

// authorsOf returns the managers that wrote a change, as its two states show them. Nothing records who deleted an object.
func authorsOf(change storedChange) []author {
	var entries []metav1.ManagedFieldsEntry
	switch {
	case change.Object == nil:
	case change.Type == feed.Add:
		entries = ownership.Creator(change.Object)
	case change.Type == feed.Update && change.OldObject != nil:
		fields := make([][]string, len(change.Changes))
		for i, field := range change.Changes {
			fields[i] = stepsOf(field.Path)
		}
		entries = ownership.Writers(change.OldObject, change.Object, fields)
	}
	var authors []author
	for _, entry := range entries {
		if found := (author{Manager: entry.Manager}); !slices.Contains(authors, found) {
			authors = append(authors, found)
		}
	}
	return authors
}

// withUsers returns a copy of the changes with the users of Landfall's own writes, as far as the caller may read them.
// A user who cannot be found is left out, whatever the reason.
func (c *Console) withUsers(ctx context.Context, caller *access.Caller, changes []loggedChange) []loggedChange {
	runs := map[ownership.Owner]record.Runs{}
	userOf := func(change loggedChange, manager string) string {
		if manager == edit.Manager {
			user, _ := c.agent.Jobs.EditorOf(ctx, change.Object, change.state, change.Time)
			return user
		}
		release, isRelease := releaseOfManager(manager)
		if !isRelease {
			return ""
		}
		if _, isRead := runs[release]; !isRead {
			runs[release], _ = record.ReadRuns(ctx, caller.Cluster, release)
		}
		return runs[release].UserOf(ctx, caller.Cluster, change.Object, change.state)
	}
	changes = slices.Clone(changes)
	for i, change := range changes {
		if change.usersAreFinal {
			continue
		}
		changes[i].authors, changes[i].usersAreFinal = slices.Clone(change.authors), time.Since(change.Time) > recordLag
		for j, found := range change.authors {
			if found.User == "" {
				changes[i].authors[j].User = userOf(change, found.Manager)
			}
		}
	}
	return changes
}

func releaseOfManager(manager string) (ownership.Owner, bool) {
	mark, isLandfalls := strings.CutPrefix(manager, ownership.PlainManager+"/")
	namespace, name, _ := strings.Cut(mark, "/")
	return ownership.Owner{Namespace: namespace, Name: name}, isLandfalls && checkNamespace(namespace) == nil && checkName(name) == nil
}
