package plan

import (
	"cmp"
	"slices"

	"github.com/landfall-dev/landfall/internal/k8s/podspec"
)

func (p *planner) content() Content {
	content := Content{Origin: p.Origin, Details: p.Details, IsNew: p.needsRevision()}
	content.Origin.Message = p.Options.Message
	content.Origin.Commit = cmp.Or(p.Origin.Commit, p.Options.Commit)
	content.Origin.Forced = p.Options.Forced
	content.Origin.Try = p.undoneTry()
	content.Origin.Images = p.images()
	for _, hook := range p.Hooks {
		content.Hooks = append(content.Hooks, hook.Entry)
	}
	return content
}

// needsRevision reports whether the run has more to record than its objects show.
func (p *planner) needsRevision() bool {
	latest := p.History.Latest
	if latest == nil {
		return true
	}
	// A commit that was forced past the gate is on record even if it changes nothing here, but only once.
	if p.Options.Forced != "" && (latest.Origin.Forced == "" || latest.Origin.Commit != p.Options.Commit) {
		return true
	}
	hasMore := p.Origin.Chart.Name != "" || latest.Origin.Chart.Name != "" || len(p.Hooks)+len(latest.Hooks) > 0
	return hasMore && (p.Options.Force || !p.repeatsInput())
}

// images lists those of the bundle's workloads, each once.
func (p *planner) images() []string {
	var images []string
	for i := range p.Bundle {
		if object := &p.Bundle[i]; object.Restores == nil {
			images = append(images, podspec.Images(object.podSpec())...)
		}
	}
	slices.Sort(images)
	return slices.Compact(images)
}
