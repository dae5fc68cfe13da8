package record

import (
	"context"
	"errors"
	"slices"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/kube"
)

// StatusAt returns how one of a release's revisions ended. One that is still pending, although another has followed
// it, was killed.
func StatusAt(heads []Head, i int) Status {
	if heads[i].Status == Pending && i < len(heads)-1 {
		return Interrupted
	}
	return heads[i].Status
}

func (h Head) isRollback() bool {
	return h.RollbackTarget() != 0 || h.Description == RollbackDescription(0)
}

// LastFailure returns the index of the last deploy if that failed, or else of the latest revision if that is a rollback
// which failed. Only rollbacks follow it.
func LastFailure(heads []Head) (int, bool) {
	hasFailed := func(i int) bool {
		isDeploy := heads[i].Description == ApplyDescription || heads[i].isRollback()
		return isDeploy && slices.Contains([]Status{Failed, Timeout, Interrupted}, StatusAt(heads, i))
	}
	latest := len(heads) - 1
	if latest < 0 {
		return 0, false
	}
	deploy := latest
	// Past a gap in the numbers, nothing says what the rollback was leaving.
	for deploy > 0 && heads[deploy].isRollback() && heads[deploy-1].Number == heads[deploy].Number-1 {
		deploy--
	}
	// A rollback to the failed revision is a second attempt at it.
	if hasFailed(deploy) && heads[latest].RollbackTarget() != heads[deploy].Number {
		return deploy, true
	}
	return latest, hasFailed(latest)
}

// Evidence returns the problems of a revision that failed, and makes no request for any other. It returns none if the
// revision has since been dropped, or cannot be read: the cause in its head stands without them.
func Evidence(ctx context.Context, cluster *kube.Cluster, head Head) ([]health.Problem, error) {
	if head.Cause == "" || head.Err != nil {
		return nil, nil
	}
	revision, err := Load(ctx, cluster, head)
	switch {
	case err == nil:
		return revision.Problems, nil
	case errors.Is(err, kube.ErrNotFound), errors.Is(err, kube.ErrForbidden), errors.Is(err, ErrDamaged):
		return nil, nil
	}
	return nil, err
}
