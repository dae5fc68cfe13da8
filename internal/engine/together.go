package engine

import (
	"context"
	"slices"
	"sync"

	"k8s.io/client-go/rest"

	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/engine/session"
	"github.com/landfall-dev/landfall/internal/k8s/mirror"
	"github.com/landfall-dev/landfall/manifest"
)

// Together returns a context for runs that are under way at the same time. They share their watches and what they
// learn of who the caller is, and no two of them create the same object.
func Together(ctx context.Context) context.Context {
	ctx = context.WithValue(ctx, groupInContext{}, &group{})
	return session.RememberUsers(mirror.WithPool(ctx))
}

type groupInContext struct{}

// group holds the runs that are under way. An object's mark keeps other releases off it, but one that has yet to be
// created bears none. Two runs would then both succeed, and it would have the content of the one that wrote last.
type group struct {
	mu      sync.Mutex
	members []*member
}

// member is one run of a group. The group's lock guards it.
type member struct {
	group  *group
	client rest.Interface
	owner  ownership.Owner
	// creates is nil until the run has its plan. Until then, beside gathers the runs that may write after it has read.
	creates map[manifest.ID]bool
	beside  []*member
}

// joinGroup must come before the run reads the cluster. It returns nil outside [Together], and for a run that writes nothing.
func (r *run) joinGroup(ctx context.Context) *member {
	g, _ := ctx.Value(groupInContext{}).(*group)
	if g == nil || !r.needsLock() {
		return nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	m := &member{group: g, client: r.Cluster.REST(), owner: r.Owner}
	for _, other := range g.members {
		if other.client != m.client || other.owner == m.owner {
			continue
		}
		m.beside = append(m.beside, other)
		if other.creates == nil {
			other.beside = append(other.beside, m)
		}
	}
	g.members = append(g.members, m)
	return m
}

func (m *member) leave() {
	if m == nil {
		return
	}
	m.group.mu.Lock()
	defer m.group.mu.Unlock()
	m.beside = nil
	m.group.members = slices.DeleteFunc(m.group.members, func(other *member) bool { return other == m })
}

// claim notes what a plan creates. It returns an error for each object that another run has claimed first.
func (m *member) claim(p plan.Plan) manifest.Errors {
	if m == nil {
		return nil
	}
	m.group.mu.Lock()
	defer m.group.mu.Unlock()
	var taken manifest.Errors
	creates := map[manifest.ID]bool{}
	for _, w := range p.Writes() {
		// Any number of releases may install the CRDs of a chart's crds/ folder.
		if !w.Live.IsGone() || w.Keep == record.ChartCRD {
			continue
		}
		creates[w.ID] = true
		if i := slices.IndexFunc(m.beside, func(other *member) bool { return other.creates[w.ID] }); i >= 0 {
			const format = "is also in %s; an object can belong to only one release"
			taken = append(taken, w.Errorf("", plan.ReasonOwned, format, m.beside[i].owner)...)
		}
	}
	if len(taken) > 0 {
		clear(creates)
	}
	m.creates, m.beside = creates, nil
	return taken
}
