package deploy

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/app/project"
	"github.com/landfall-dev/landfall/manifest"
)

// parallelLoads is above the number of cores, since a load may be a download.
const parallelLoads = 8

// Plan is the releases to run, and their inputs.
type Plan struct {
	file        string
	environment project.Environment
	// steps come after those that they need.
	steps []*step
}

type step struct {
	project.Release
	// needs are indexes of steps.
	needs  []int
	input  op.Input
	digest string
}

// NewPlan chooses an environment's releases: those in only, or all if that is empty. A release that is left out is taken
// to be there, and the others keep the order that they have through it.
func NewPlan(p *project.Project, environment project.Environment, only []string) (*Plan, error) {
	plan := &Plan{file: p.File, environment: environment}
	var names []string
	// standsFor has the steps that must end before a release that needs the key can start.
	standsFor := map[string][]int{}
	for _, release := range environment.Releases {
		names = append(names, release.Name)
		needs := map[int]bool{}
		for _, name := range release.Needs {
			for _, need := range standsFor[name] {
				needs[need] = true
			}
		}
		standsFor[release.Name] = slices.Sorted(maps.Keys(needs))
		if len(only) == 0 || slices.Contains(only, release.Name) {
			plan.steps = append(plan.steps, &step{Release: release, needs: standsFor[release.Name]})
			standsFor[release.Name] = []int{len(plan.steps) - 1}
		}
	}
	for _, name := range only {
		if !slices.Contains(names, name) {
			return nil, op.NewError(op.Invalid, fmt.Sprintf("%s has no release %q%s", p.File, name, project.Suggest(name, names)))
		}
	}
	return plan, nil
}

// Load reads, downloads and decrypts every input, so that every cluster gets the same, and a mistake in the last release
// shows before the first is written. It returns the mistakes of all of them.
func (p *Plan) Load(ctx context.Context, loader project.Loader) error {
	failures := make([]error, len(p.steps))
	var loading errgroup.Group
	loading.SetLimit(parallelLoads)
	for i, s := range p.steps {
		loading.Go(func() error {
			s.input, failures[i] = loader.Load(ctx, s.Release)
			if failures[i] == nil {
				s.digest, failures[i] = project.Digest(s.Release)
			}
			return nil
		})
	}
	_ = loading.Wait() // The errors are kept in the order of the releases.
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err := p.joinFailures(failures); err != nil {
		return err
	}
	return p.checkOverlap()
}

// joinFailures gives the release's line to each error that has no place of its own.
func (p *Plan) joinFailures(failures []error) error {
	var (
		mistakes manifest.Errors
		outages  []error
	)
	seen := map[manifest.Error]bool{}
	for i, err := range failures {
		s := p.steps[i]
		inputErrors, isList := errors.AsType[manifest.Errors](err)
		switch {
		case err == nil:
		case !isList && op.ClassOf(err) != op.Invalid:
			outages = append(outages, fmt.Errorf("%s:%d: release %s: %w", p.file, s.Line, s.Name, err))
		case !isList:
			inputErrors = manifest.Errors{{Message: err.Error()}}
		}
		for _, inputError := range inputErrors {
			mistake := *inputError
			if mistake.Line == 0 {
				mistake = manifest.Error{File: p.file, Line: s.Line, Message: "release " + s.Name + ": " + inputError.Error()}
			}
			// Releases can share a file, whose mistake is then listed once.
			if !seen[mistake] {
				seen[mistake] = true
				mistakes = append(mistakes, &mistake)
			}
		}
	}
	if len(mistakes) > 0 {
		outages = append([]error{mistakes}, outages...)
	}
	return errors.Join(outages...)
}
