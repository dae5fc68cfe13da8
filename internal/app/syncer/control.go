package syncer

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/app/phrase"
	"github.com/landfall-dev/landfall/internal/engine"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
	"github.com/landfall-dev/landfall/kube"
)

// ErrStateChanged is the error of a resume that was confirmed for another state than the release now has.
var ErrStateChanged = op.NewError(op.Refused, "the release's state has changed since it was shown, so nothing was resumed")

// Change is what became of a suspend or a resume. The commands print it as JSON.
type Change struct {
	Release   string `json:"release"`
	Namespace string `json:"namespace"`
	Changed   bool   `json:"changed"`
	// Was and State are the release's state in its sync before and after. State is empty once the sync is forgotten.
	Was        syncstate.Phase       `json:"was"`
	State      syncstate.Phase       `json:"state,omitempty"`
	Suspension *syncstate.Suspension `json:"suspension,omitempty"`
	Message    string                `json:"message"`
}

func describeChange(before, after syncstate.State) Change {
	return Change{
		Release: before.Release, Namespace: before.Namespace, Was: before.Phase(), State: after.Phase(), Suspension: after.Suspension,
	}
}

// Suspend is [engine.Suspend], and says what it did.
func Suspend(ctx context.Context, cluster *kube.Cluster, release, reason string, waiting func(holder string)) (Change, error) {
	before, after, err := engine.Suspend(ctx, cluster, release, reason, waiting)
	change := describeChange(before.State, after)
	change.Changed = !before.IsSuspended() || reason != "" && reason != before.Suspension.Reason
	change.Message = fmt.Sprintf("%s is suspended; to follow the source again, run 'landfall resume %[1]s -n %s'", release, after.Namespace)
	if !change.Changed {
		change.Message = release + " was already " + phrase.Suspended((*graph.Suspension)(before.Suspension), cluster.Now())
	}
	return change, err
}

// Resume is [engine.Resume], and says what it did. If confirmed is set, the release's [Fingerprint] must still be that.
func Resume(ctx context.Context, cluster *kube.Cluster, release, confirmed string) (Change, error) {
	agreed := func(state syncstate.State) bool { return confirmed == "" || confirmed == Fingerprint(state) }
	before, after, err := engine.Resume(ctx, cluster, release, agreed)
	if err == nil && !agreed(before.State) {
		return Change{}, ErrStateChanged
	}
	change := describeChange(before.State, after)
	change.Message, change.Changed = resumedInWords(before.State)
	return change, err
}

// Fingerprint stands for all that decides what a resume does. Whoever agreed to lift one suspension, or to retry one
// commit, has not agreed to lift another's, or to allow a prune.
func Fingerprint(state syncstate.State) string {
	facts := []any{state.Dropped}
	if s := state.Suspension; s != nil {
		facts = append(facts, s.By, s.Reason, s.At.Unix())
	}
	if a := state.Attempt; a != nil {
		facts = append(facts, a.Digest, a.Phase)
	}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendln(nil, facts...)))
}

// Forget is [engine.ForgetSync], and says what it did.
func Forget(ctx context.Context, cluster *kube.Cluster, release string) (Change, error) {
	before, err := engine.ForgetSync(ctx, cluster, release)
	return Change{
		Release: release, Namespace: cluster.Namespace(), Changed: true, Was: before.Phase(),
		Message: release + " no longer belongs to a sync; one that is still running and lists it would take it again",
	}, err
}

// resumedInWords says what a resume does to a release with this state, and whether that is anything.
func resumedInWords(state syncstate.State) (message string, changes bool) {
	effect, changes := ResumeEffect(state)
	if !changes {
		return state.Release + " is neither suspended nor held; " + effect, false
	}
	return state.Release + " is resumed; " + effect, true
}

// ResumeEffect says what follows a resume of a release with this state, and whether the resume changes anything.
func ResumeEffect(state syncstate.State) (effect string, changes bool) {
	var attempt syncstate.Attempt
	if state.Attempt != nil {
		attempt = *state.Attempt
	}
	commit := strings.TrimSpace("commit " + phrase.Digest(phrase.Commit(attempt.Commit)))
	switch {
	case state.Dropped != "":
		effect = fmt.Sprintf("it has left landfall.yaml, and 'landfall delete --release %s -n %s' removes it", state.Release, state.Namespace)
	case attempt.Phase == syncstate.Held, attempt.Phase == syncstate.Retrying:
		return fmt.Sprintf("its sync tries %s again now", commit), true
	case attempt.Phase == syncstate.PruneHeld && state.Suspension != nil:
		effect = fmt.Sprintf("%s still waits, since %s; another resume allows that", commit, attempt.Cause)
	case attempt.Phase == syncstate.PruneHeld:
		return fmt.Sprintf("its sync deploys %s although %s", commit, attempt.Cause), true
	case attempt.Phase == syncstate.Waiting:
		effect = commit + " still waits: " + attempt.Cause
	case state.Suspension != nil:
		effect = "its sync returns it to the source, and undoes changes made by hand"
	default:
		effect = "there is nothing to resume"
	}
	return effect, state.Suspension != nil
}

// RequestPoll has a sync look at its source now, wherever it runs. It reports whether it is known that nothing runs it.
func RequestPoll(ctx context.Context, cluster *kube.Cluster, id syncstate.Sync) (isStopped bool, err error) {
	status, err := syncstate.GetStatus(ctx, cluster, id)
	if err != nil {
		return false, err
	}
	// A request would create the status of a sync that does not exist.
	if status.Sync.Name == "" {
		return false, op.NewError(op.NotFound, fmt.Sprintf("there is no sync %q in namespace %q", id.Name, id.Namespace))
	}
	if err := syncstate.Request(ctx, cluster, id); err != nil {
		return false, err
	}
	runner, unknown := readRunner(ctx, cluster, id)
	return unknown == nil && runner.Holder == "", nil
}
