package syncer

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/landfall-dev/landfall/internal/base/delay"
	"github.com/landfall-dev/landfall/internal/source/remote"
	"github.com/landfall-dev/landfall/internal/source/tree"
	"github.com/landfall-dev/landfall/kube"
)

// pollLimit keeps a server that has stopped answering from ending the polls.
const pollLimit = 10 * time.Minute

// polled is what one poll found. It is zero if the source is still at the last valid commit.
type polled struct {
	// snapshot is a new valid commit, whose tree the receiver must close.
	snapshot *snapshot
	// problem says why the source cannot be used. If a commit is the cause, that is invalid.
	problem error
	invalid tree.Commit
}

// poller finds the commit that a sync should be at. One goroutine uses it.
type poller struct {
	options Options
	sources map[string]tree.Source
	// branch is the one that the default branch's file last named for the environment. It may be empty.
	branch string
	// lookedUp is the default branch's commit that was last read for that, and lookup how that went.
	lookedUp string
	lookup   polled
	// ref and commit were last read as the input, and last is how that went.
	ref, commit string
	last        polled
}

// follow polls at each interval and each wake, until the context ends. After a failure it does not wait a whole interval.
func (p *poller) follow(ctx context.Context, wake <-chan struct{}, found func(polled)) {
	var retry func() time.Duration
	for ctx.Err() == nil {
		result := p.poll(ctx)
		found(result)
		wait := p.options.Interval
		if result.problem == nil || result.invalid.ID != "" {
			retry = nil
		} else {
			if retry == nil {
				retry = new(delay.Backoff(time.Second, max(time.Second, wait))).Step
			}
			wait = min(wait, retry())
		}
		select {
		case <-ctx.Done():
		case <-wake:
		case <-time.After(wait):
		}
	}
}

func (p *poller) poll(ctx context.Context) polled {
	ctx, cancel := context.WithTimeoutCause(ctx, pollLimit, fmt.Errorf("the source did not answer within %s", pollLimit))
	defer cancel()
	if p.options.Ref != "" || strings.HasPrefix(p.options.URL, "oci://") {
		return p.pollRef(ctx, p.options.Ref, nil)
	}
	result := p.lookUpBranch(ctx)
	head := result.snapshot
	switch {
	case p.branch != "":
		result = p.pollRef(ctx, p.branch, head)
	case result.problem == nil:
		result = p.read(ctx, "", p.lookedUp, head)
	}
	if head != nil && result.snapshot != head {
		_ = head.tree.Close() // the folder is temporary
	}
	return result
}

// lookUpBranch reads which branch the environment follows from the default branch. If that cannot be read, the last answer
// stands: a mistake on the default branch must not stop a fix on the branch of production.
func (p *poller) lookUpBranch(ctx context.Context) polled {
	id, err := p.resolve(ctx, "")
	if err != nil {
		return polled{problem: err}
	}
	if id == p.lookedUp {
		return p.lookup
	}
	result := p.fetch(ctx, "", id)
	if result.snapshot != nil {
		p.branch = result.snapshot.environment.Branch
	}
	if result.snapshot != nil || result.invalid.ID != "" {
		p.lookedUp, p.lookup = id, polled{problem: result.problem, invalid: result.invalid}
	}
	return result
}

func (p *poller) pollRef(ctx context.Context, ref string, head *snapshot) polled {
	id, err := p.resolve(ctx, ref)
	if err != nil {
		return polled{problem: err}
	}
	return p.read(ctx, ref, id, head)
}

// read takes a commit as the input. It uses head, which may be nil, if that is the same commit.
func (p *poller) read(ctx context.Context, ref, id string, head *snapshot) polled {
	if ref == p.ref && id == p.commit {
		return p.last
	}
	result := polled{snapshot: head}
	if head == nil || head.tree.ID != id {
		result = p.fetch(ctx, ref, id)
	}
	if found := result.snapshot; found != nil {
		found.ref = ref
		if err := found.digest(ctx); err != nil {
			result = refuse(ctx, found.tree, err)
		}
	}
	if result.snapshot != nil || result.invalid.ID != "" {
		p.ref, p.commit, p.last = ref, id, polled{problem: result.problem, invalid: result.invalid}
	}
	return result
}

func (p *poller) resolve(ctx context.Context, ref string) (string, error) {
	if p.sources[ref] == nil {
		source, err := remote.Open(p.options.URL, remote.Options{Ref: ref, Auth: p.options.Auth})
		if err != nil {
			return "", invalid(err)
		}
		for other, unused := range p.sources {
			if other != "" {
				_ = unused.Close() // it holds only temporary files
				delete(p.sources, other)
			}
		}
		p.sources[ref] = source
	}
	return p.sources[ref].Resolve(ctx)
}

func (p *poller) fetch(ctx context.Context, ref, id string) polled {
	files, err := p.sources[ref].Fetch(ctx, id)
	if err != nil && isInvalid(err) {
		return polled{problem: fmt.Errorf("commit %s: %w", short(id), err), invalid: tree.Commit{ID: id}}
	}
	if err != nil {
		return polled{problem: err}
	}
	found, err := readEnvironment(files, p.options)
	if err != nil {
		return refuse(ctx, files, err)
	}
	return polled{snapshot: found}
}

// refuse discards a commit that is invalid, or whose reading was cut off.
func refuse(ctx context.Context, files *tree.Tree, err error) polled {
	_ = files.Close() // the folder is temporary
	if ctx.Err() != nil {
		return polled{problem: context.Cause(ctx)}
	}
	return polled{problem: invalid(fmt.Errorf("commit %s: %w", short(files.ID), err)), invalid: files.Commit}
}

func (p *poller) close() {
	for _, source := range p.sources {
		_ = source.Close() // it holds only temporary files
	}
}

func isInvalid(err error) bool { return errors.Is(err, kube.ErrInvalid) }

// isRefusal reports whether the cluster has answered, and said no.
func isRefusal(err error) bool {
	return errors.Is(err, kube.ErrForbidden) || errors.Is(err, kube.ErrNotFound)
}
