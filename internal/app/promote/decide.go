// Package promote decides whether a commit has proved itself in one environment, so that it may go on to the next.
// It gathers facts from Git and the clusters, and [Decide] judges them with no I/O. docs/promotion.md has the rules.
package promote

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/internal/app/project"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
)

// Candidate is what a commit, or a working folder, gives the earlier environment.
type Candidate struct {
	// Environment is the earlier one's name.
	Environment string
	// Commit is empty for files that are not those of a commit. Their digests alone then decide.
	Commit string
	// IsDeploy is set if the files are at hand. Their digests then also decide on a cluster that knows no Git commits.
	IsDeploy bool
	Releases []Wanted
	// Problem says why the releases are not known.
	Problem string
}

// Wanted is a release with the digest of its input.
type Wanted struct {
	project.Release
	Digest string
}

// Facts are those of one cluster.
type Facts struct {
	Context string
	// Namespace is that of a release which names none.
	Namespace string
	// Now is by the cluster's own clock.
	Now time.Time
	// Problem says why the cluster could not be read.
	Problem  string
	Releases map[Key]ReleaseFacts
}

// Key names a release in a cluster.
type Key struct{ Namespace, Name string }

// ReleaseFacts are zero for a release that the cluster lacks.
type ReleaseFacts struct {
	State syncstate.State
	// Sync is the status of the sync that keeps the release, if there is one.
	Sync syncstate.Status
	graph.Inspection
}

func (f Facts) keyOf(release Wanted) Key {
	return Key{cmp.Or(release.Namespace, f.Namespace), release.Name}
}

// Decide returns all that speaks against a candidate. It may be promoted if there is nothing.
func Decide(candidate Candidate, soak time.Duration, clusters []Facts) []Objection {
	switch {
	case candidate.Problem != "":
		return []Objection{{Reason: candidate.Problem}}
	case len(candidate.Releases) == 0 || len(clusters) == 0:
		return []Objection{{Reason: "it gives that environment nothing to run, so nothing has been tried"}}
	}
	var objections []Objection
	for _, cluster := range clusters {
		objections = append(objections, cluster.objections(candidate, soak)...)
	}
	// What waiting will not cure comes first.
	slices.SortStableFunc(objections, func(a, b Objection) int { return cmp.Compare(min(a.SoakLeft, 1), min(b.SoakLeft, 1)) })
	return objections
}

func (f Facts) objections(candidate Candidate, soak time.Duration) []Objection {
	if f.Problem != "" {
		return []Objection{f.unreadable()}
	}
	if other := f.otherEnvironment(candidate); other != "" {
		reason := fmt.Sprintf("its releases are those of %s, and not of %s; check the context and the namespace", other, candidate.Environment)
		return []Objection{{Context: nameOf(f.Context), Reason: reason}}
	}
	var objections []Objection
	var absent *Objection
	var start event
	for _, wanted := range candidate.Releases {
		key := f.keyOf(wanted)
		release := f.Releases[key]
		objection := Objection{Context: nameOf(f.Context), Namespace: key.Namespace, Release: key.Name}
		objection.Reason = cmp.Or(release.otherInput(wanted.Digest), release.unsound(f.Context))
		if objection.Reason != "" {
			objections = append(objections, objection)
			continue
		}
		began := release.lastInterruption()
		began.release = key
		digestDecides := candidate.Commit == "" || candidate.IsDeploy && release.knowsNoCommits()
		if !digestDecides {
			arrived, found := release.arrivalOf(candidate.Commit)
			if !found && absent == nil {
				objection.Reason, absent = release.whyAbsent(), &objection
			}
			began = later(event{at: arrived, what: "the commit arrived"}, began)
		}
		start = later(start, began)
	}
	switch {
	case len(objections) > 0:
		return objections
	case absent != nil:
		return []Objection{*absent}
	}
	// A node's clock can be ahead of the API server's.
	healthy := max(0, f.Now.Sub(start.at)).Truncate(time.Second)
	if healthy >= soak {
		return nil
	}
	left := (soak - healthy + time.Second - 1).Truncate(time.Second)
	return []Objection{{
		Context: nameOf(f.Context), Namespace: start.release.Namespace, Release: start.release.Name, SoakLeft: int(left.Seconds()),
		Reason: fmt.Sprintf("%s of the soak of %s is left: %s %s ago", short(left), short(soak), start.what, short(healthy)),
	}}
}

// otherEnvironment keeps production from vouching for itself through a context that leads to the wrong cluster. It takes
// all the releases to say so, since two environments on one cluster may share some.
func (f Facts) otherEnvironment(candidate Candidate) (other string) {
	for _, wanted := range candidate.Releases {
		release := f.Releases[f.keyOf(wanted)]
		name := cmp.Or(release.Sync.Environment, release.State.Environment)
		if name == candidate.Environment {
			return ""
		}
		other = cmp.Or(other, name)
	}
	return other
}

func (f Facts) unreadable() Objection {
	return Objection{Context: nameOf(f.Context), Reason: "its health cannot be read: " + f.Problem}
}
