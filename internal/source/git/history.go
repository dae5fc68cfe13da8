package git

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/landfall-dev/landfall/internal/source/tree"
)

// Log returns at most a number of a branch's commits, newest first. It follows first parents, which are what the branch itself has been.
func (r *Repository) Log(ctx context.Context, branch string, most int) ([]tree.Commit, error) {
	return run(ctx, r, func(ctx context.Context) ([]tree.Commit, error) {
		head, err := r.head(ctx, branch)
		if err != nil {
			return nil, err
		}
		log, err := r.firstParents(head, most)
		if !errors.Is(err, errMissing) {
			return log, err
		}
		if err := r.origin.loadHistory(ctx, head, most); err != nil {
			return nil, err
		}
		log, err = r.firstParents(head, most)
		if errors.Is(err, errMissing) && len(log) > 0 {
			return log, nil // The repository is a shallow clone itself.
		}
		return log, err
	})
}

func (r *Repository) firstParents(id plumbing.Hash, most int) (log []tree.Commit, err error) {
	for len(log) < most {
		found, err := r.commit(id)
		if err != nil {
			return log, err
		}
		log = append(log, found.Commit)
		if len(found.parents) == 0 {
			break
		}
		id = found.parents[0]
	}
	return log, nil
}

// IsAncestor reports whether the first commit is the second, or is in its history by any parent.
func (r *Repository) IsAncestor(ctx context.Context, ancestor, descendant string) (bool, error) {
	return run(ctx, r, func(ctx context.Context) (bool, error) {
		older, err := parseID(ancestor)
		if err != nil {
			return false, err
		}
		newer, err := parseID(descendant)
		if err != nil {
			return false, err
		}
		return r.isAncestor(ctx, older, newer)
	})
}

// isAncestor fetches deeper until the answer is certain. A no is certain once each path back from the newer commit has ended
// or has met the older one's history, so it seldom needs all of it.
func (r *Repository) isAncestor(ctx context.Context, older, newer plumbing.Hash) (bool, error) {
	const all = 0
	for depths, round := []int{64, 2048, all}, 0; ; round++ {
		behind, _, err := r.walk(ctx, older, nil)
		if err != nil {
			return false, err
		}
		reached, whole, err := r.walk(ctx, newer, behind)
		if err != nil || reached[older] || whole {
			return reached[older], err
		}
		if round == 2*len(depths)-1 {
			return false, fmt.Errorf("cannot tell whether %s is an ancestor of %s: the repository is a shallow clone", older, newer)
		}
		// The two take turns. The older commit may be gone, and then the newer one's history has to decide.
		id := []plumbing.Hash{newer, older}[round%2]
		err = r.origin.loadHistory(ctx, id, depths[round/2])
		if err != nil && (id == newer || !errors.Is(err, ErrNoCommit)) {
			return false, err
		}
	}
}

// walk returns the commits that it reaches from one, going no further than those in ends. It is whole if none was missing.
func (r *Repository) walk(
	ctx context.Context, from plumbing.Hash, ends map[plumbing.Hash]bool,
) (reached map[plumbing.Hash]bool, whole bool, err error) {
	reached, whole = map[plumbing.Hash]bool{from: true}, true
	for queue := []plumbing.Hash{from}; len(queue) > 0 && ctx.Err() == nil; queue = queue[1:] {
		if ends[queue[0]] {
			continue
		}
		found, err := r.commit(queue[0])
		if errors.Is(err, errMissing) {
			whole = false
		} else if err != nil {
			return nil, false, err
		}
		for _, parent := range found.parents {
			if !reached[parent] {
				reached[parent], queue = true, append(queue, parent)
			}
		}
		if len(reached) > maxObjects(r.limits) {
			return nil, false, tooManyObjects(r.limits)
		}
	}
	return reached, whole, ctx.Err()
}

// FastForward moves a branch to a commit that the repository has, or creates it there. It never forces: the server moves
// the branch only from the commit that was checked, and after a concurrent push the check is made again.
func (r *Repository) FastForward(ctx context.Context, branch, id string) error {
	_, err := run(ctx, r, func(ctx context.Context) (none struct{}, err error) {
		target, err := parseID(id)
		if err != nil {
			return none, err
		}
		if branch == "" || branch == "HEAD" {
			return none, errors.New("the branch to move needs a name")
		}
		return none, r.fastForward(ctx, branch, target)
	})
	return err
}

func (r *Repository) fastForward(ctx context.Context, branch string, target plumbing.Hash) error {
	const attempts = 5
	var tried plumbing.Hash
	var refusal error
	for attempt := 0; ; attempt++ {
		// After a failure this also finds a push that arrived although its answer did not.
		old, err := r.head(ctx, branch)
		switch {
		case err != nil && !errors.Is(err, ErrNoRef):
			return errors.Join(refusal, err)
		case old == target:
			return nil
		case refusal != nil && (old == tried || attempt == attempts):
			return fmt.Errorf("cannot move the branch %q: %w", branch, refusal)
		}
		if err := r.checkForward(ctx, branch, old, target); err != nil {
			return err
		}
		tried, refusal = old, r.origin.swap(ctx, branchRef(branch), old, target)
		if refusal == nil {
			return nil
		}
	}
}

func (r *Repository) checkForward(ctx context.Context, branch string, old, target plumbing.Hash) error {
	if old.IsZero() {
		if err := r.origin.loadHistory(ctx, target, 1); err != nil {
			return err
		}
		_, err := r.commit(target)
		return err
	}
	forward, err := r.isAncestor(ctx, old, target)
	if err == nil && !forward {
		return fmt.Errorf("the branch %q is at %.12s, which is not in the history of %.12s: %w", branch, old, target, ErrNotFastForward)
	}
	return err
}
