package promote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/landfall-dev/landfall/internal/app/project"
	"github.com/landfall-dev/landfall/internal/source/git"
	"github.com/landfall-dev/landfall/internal/source/tree"
)

const (
	// mostCommits is how far the earlier environment may be behind its branch.
	mostCommits = 1000
	// fullHash is the length that it takes to fetch a commit.
	fullHash = 40
)

// proposal is a candidate that was read from the repository.
type proposal struct {
	Candidate
	commit tree.Commit
}

// commits returns those to consider, the newest first: the earlier environment's branch, or without one what has arrived.
func (r *run) commits(ctx context.Context) ([]string, error) {
	if r.earlier.Branch != "" {
		log, err := r.repository.Log(ctx, r.earlier.Branch, mostCommits)
		ids := make([]string, len(log))
		for i, commit := range log {
			ids[i] = commit.ID
		}
		return ids, err
	}
	// Two arrivals can have the same time, and then their order in the list decides.
	type position struct {
		at    time.Time
		index int
	}
	positions := map[string]position{}
	for _, release := range r.clusters.facts[0].Releases {
		for i, arrival := range release.arrivals() {
			if isGitCommit(arrival.Commit) && len(arrival.Commit) == fullHash && !arrival.At.Before(positions[arrival.Commit].at) {
				positions[arrival.Commit] = position{arrival.At, i}
			}
		}
	}
	return slices.SortedFunc(maps.Keys(positions), func(a, b string) int {
		return cmp.Or(positions[b].at.Compare(positions[a].at), positions[b].index-positions[a].index, cmp.Compare(a, b))
	}), nil
}

// propose reads the commits that could qualify by the stored states. The newest is always among them, since a user
// expects to hear why it does not.
func (r *run) propose(ctx context.Context, commits []string, branchHead string) ([]proposal, error) {
	var proposals []proposal
	arrivals := r.clusters.timesSinceArrival()
	sawRunning := false
	for i, id := range commits {
		age, hasArrived := arrivals(id)
		if i > 0 && !hasArrived {
			continue
		}
		p, err := r.read(ctx, id)
		if err != nil {
			return nil, err
		}
		isRunning := hasArrived && r.clusters.runs(p.Candidate)
		if i == 0 || isRunning {
			proposals = append(proposals, p)
		}
		// An older commit has nothing to offer if it is on the branch already, has been replaced, or runs just what one does
		// that arrived long enough ago.
		if hasArrived && (id == branchHead || sawRunning && !isRunning || isRunning && age > r.target.Soak) {
			break
		}
		sawRunning = sawRunning || isRunning
	}
	return proposals, nil
}

func (r *run) read(ctx context.Context, id string) (proposal, error) {
	p := proposal{Candidate: Candidate{Environment: r.earlier.Name, Commit: id}}
	files, err := r.repository.Fetch(ctx, id)
	if err != nil {
		// A commit that is not from the branch may never have been pushed.
		if r.earlier.Branch == "" && errors.Is(err, git.ErrNoCommit) {
			p.Problem = "the remote does not have it; push it"
			return p, nil
		}
		return p, err
	}
	p.commit = files.Commit
	p.Releases, err = r.releasesIn(files.Dir)
	if err != nil {
		p.Problem = files.Explain(err).Error()
	}
	return p, files.Close()
}

func (r *run) releasesIn(root string) ([]Wanted, error) {
	p, err := project.ReadConfined(root, r.Path)
	if err != nil {
		return nil, err
	}
	_, targetErr := p.Environment(r.target.Name)
	earlier, err := p.Environment(r.earlier.Name)
	if err := errors.Join(targetErr, err); err != nil {
		return nil, err
	}
	for _, name := range earlier.Contexts {
		if !slices.Contains(r.earlier.Contexts, name) {
			return nil, fmt.Errorf("its %s gives %s the context %s, which the one here does not; update the checkout", r.Path, earlier.Name, name)
		}
	}
	return digests(earlier)
}

// timesSinceArrival returns a function that says whether a commit has come to some release of every cluster, and how long
// ago it came to the last. That only narrows the search: [Decide] asks it of every release.
func (f *fleet) timesSinceArrival() func(commit string) (time.Duration, bool) {
	const prefix = 7
	ages := make([]map[string]time.Duration, len(f.facts))
	for i, facts := range f.facts {
		ages[i] = map[string]time.Duration{}
		now := f.clusters[i].Now()
		for _, release := range facts.Releases {
			for _, arrival := range release.arrivals() {
				if !isGitCommit(arrival.Commit) {
					continue
				}
				if age, known := ages[i][arrival.Commit[:prefix]]; !known || now.Sub(arrival.At) < age {
					ages[i][arrival.Commit[:prefix]] = now.Sub(arrival.At)
				}
			}
		}
	}
	return func(commit string) (time.Duration, bool) {
		var all []time.Duration
		for _, ofCluster := range ages {
			age, found := ofCluster[commit[:prefix]]
			if !found {
				return 0, false
			}
			all = append(all, age)
		}
		return slices.Min(all), true
	}
}

// runs reports whether a candidate has arrived at each release that was read, and its input is still the applied one.
func (f *fleet) runs(candidate Candidate) bool {
	for _, facts := range f.facts {
		for _, wanted := range candidate.Releases {
			release, wasRead := facts.Releases[facts.keyOf(wanted)]
			_, hasArrived := release.arrivalOf(candidate.Commit)
			if wasRead && (!hasArrived || release.otherInput(wanted.Digest) != "") {
				return false
			}
		}
	}
	return candidate.Problem == ""
}
