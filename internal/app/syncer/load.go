package syncer

import (
	"context"
	"errors"
	"strings"

	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/app/project"
	"github.com/landfall-dev/landfall/internal/base/filescope"
	"github.com/landfall-dev/landfall/internal/engine"
	"github.com/landfall-dev/landfall/internal/source/sops"
	"github.com/landfall-dev/landfall/manifest"
)

// loadInput gives way like a run, since a chart's registry may be slow to answer.
func (l *loop) loadInput(t *task, share *filescope.Share) (op.Input, error) {
	ctx, cancel := context.WithTimeout(l.term, pollLimit)
	defer cancel()
	go func() {
		select {
		case <-t.yield:
			cancel()
		case <-ctx.Done():
		}
	}()
	loader := project.Loader{Keys: l.options.Keys, Charts: l.options.Charts, Logins: l.options.Logins, Share: share}
	loader.Warn = func(warning *manifest.Error) {
		l.tellOf(t.key, Event{Type: EventWarning, Message: explain(t.snapshot.tree, warning).Error()})
	}
	input, err := loader.Load(ctx, t.release)
	switch {
	case errors.Is(ctx.Err(), context.Canceled):
		return op.Input{}, engine.ErrYielded
	case err != nil && loadCanPass(t.release.Input, err):
		return op.Input{}, passingError{explain(t.snapshot.tree, err)}
	case err != nil:
		return op.Input{}, explain(t.snapshot.tree, err)
	}
	return input, nil
}

// loadCanPass reports whether an input that a command would call invalid may load later as it is: once the sync has its
// key, or its chart's registry is back or has the version.
func loadCanPass(in project.Input, err error) bool {
	_, isInFiles := errors.AsType[*manifest.Error](err)
	isRemote := in.Repo != "" || strings.Contains(in.Chart, "://")
	return errors.Is(err, sops.ErrMissingKey) || isRemote && !isInFiles
}

// passingError is an error of a load that is tried again.
type passingError struct{ error }

func (e passingError) Unwrap() error { return e.error }
