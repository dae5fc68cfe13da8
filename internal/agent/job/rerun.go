package job

import (
	"context"
	"errors"

	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/release"
)

// stillToRerun reports whether a job that asks for a rerun has yet to begin it. Once an attempt has saved a revision, the
// next must only finish that one. Forcing again would draw other random values, and run the hooks twice.
func (a *attempt) stillToRerun(ctx, storing context.Context, cluster *kube.Cluster, name string) (bool, error) {
	if name == "" { // Nothing records how far an apply without a release came.
		return a.status.Job.Attempts == 1, nil
	}
	history, err := release.History(ctx, cluster, name)
	if err != nil && !errors.Is(err, release.ErrNotFound) {
		return false, err
	}
	latest := 0
	if len(history) > 0 {
		latest = history[len(history)-1].Revision
	}
	if a.notes.RerunAfter != nil {
		return latest == *a.notes.RerunAfter, nil
	}
	a.notes.RerunAfter = &latest
	_, err = a.claim.write(storing, kindNotes, a.notes)
	return true, err
}
