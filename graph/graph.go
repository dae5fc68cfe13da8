// Package graph shows what a release is made of, and what is wrong with it: its objects, their live descendants,
// what they refer to, and the health of each. It reads Helm's releases, Landfall's, and single objects.
//
// It only reads, and only as the cluster's user: what that user may not list is [health.Unknown]. It makes one list
// for each kind and namespace, however many objects there are. Nothing that it returns holds a Secret's value,
// unless [ReadOptions] ask for that.
package graph

import (
	"time"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/helm"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/release"
	"github.com/landfall-dev/landfall/rollout"
)

// Graph is a release or an object at one moment.
type Graph struct {
	// Verdict is healthy, progressing, failed, or unknown if what would decide it cannot be read.
	Verdict rollout.Verdict `json:"verdict"`
	// Info is zero for a single object.
	Info
	// UnderWay is set if the revision is pending and its run is alive. For Helm, and for a user who may not read the
	// release's lock, that is presumed for ten minutes.
	UnderWay bool        `json:"underWay,omitempty"`
	Hooks    []helm.Hook `json:"hooks,omitempty"`
	// HealthRules are those that the revision keeps. A single custom resource has its release's rule for its kind.
	HealthRules []health.Rule `json:"healthRules,omitempty"`
	// Objects are the manifest's in its order, then their descendants, then the outsiders.
	Objects []Node `json:"objects"`
	Edges   []Edge `json:"edges"`
	// Problems have the errors first. One that concerns the release itself has no Object.
	Problems []health.Problem `json:"problems"`
	// Drift is nil unless [Options] ask for it.
	Drift []Drift `json:"drift,omitzero"`
	// DriftUnchecked are the objects that could not be compared with the manifest, as when their kind may not be listed.
	DriftUnchecked []manifest.ID `json:"driftUnchecked,omitempty"`
	// Warnings say what could not be read.
	Warnings []string `json:"warnings,omitempty"`
	// Stale says why a watched graph may be behind the cluster. It is empty while the watches are connected.
	Stale string `json:"stale,omitempty"`
}

// Info is what a release's record says of its current revision.
type Info struct {
	Release   string `json:"release,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Tool      Tool   `json:"tool,omitempty"`
	// Driver is set for Helm's releases.
	Driver helm.Driver `json:"driver,omitempty"`
	Revision
	// LastFailure is set if the last deploy of a Landfall release failed, whether or not it was rolled back.
	LastFailure *Failure `json:"lastFailure,omitempty"`
	// Sync is set if a sync keeps the release. Such a release may have no revision yet.
	Sync *Sync `json:"sync,omitempty"`
}

// Ref returns the reference that means this release and no other.
func (i Info) Ref() Ref {
	return Ref{Namespace: i.Namespace, Name: i.Release, Tool: i.Tool, Driver: i.Driver}
}

// Revision is one entry in a release's history.
type Revision struct {
	Number int `json:"revision,omitempty"`
	// Status is how its deploy ended, and not the present health. It is the tool's own word, such as "deployed" or
	// "healthy", or else "unreadable".
	Status      string    `json:"status,omitempty"`
	Updated     time.Time `json:"updated,omitzero"`
	Description string    `json:"description,omitempty"`
	// Chart is zero for plain manifests.
	Chart helm.Chart `json:"chart,omitzero"`

	// Only Landfall records the remaining fields, which are as in [release.Revision].
	User    string         `json:"user,omitempty"`
	Message string         `json:"message,omitempty"`
	Commit  string         `json:"commit,omitempty"`
	Images  release.Images `json:"images,omitempty"`
	Digest  string         `json:"digest,omitempty"`
	Forced  string         `json:"forced,omitempty"`
}

// Origin says why an object is in a graph.
type Origin string

// The origins.
const (
	// FromManifest is an object of the release, or the one that was asked for.
	FromManifest Origin = "manifest"
	Descendant   Origin = "descendant"
	// Referenced is an outsider. Its existence counts towards the verdict, and its health does not.
	Referenced Origin = "referenced"
)

// Node is one object.
type Node struct {
	ID         manifest.ID  `json:"id"`
	APIVersion string       `json:"apiVersion"`
	Kind       string       `json:"kind"`
	Namespace  string       `json:"namespace,omitempty"`
	Name       string       `json:"name"`
	Origin     Origin       `json:"origin"`
	Health     health.State `json:"health"`
	Message    string       `json:"message,omitempty"`
	// Reason is that of its worst problem, such as "CrashLoopBackOff".
	Reason string `json:"reason,omitempty"`
	// Optional is set for an outsider that nothing needs, so that its being missing is no problem.
	Optional bool `json:"optional,omitempty"`
	Drifted  bool `json:"drifted,omitempty"`
	// Presumed is set for a custom resource that is called healthy only because its status says nothing that can be read.
	Presumed bool `json:"presumed,omitempty"`
}

// EdgeType says how one object relates to another.
type EdgeType string

// The types of edge.
const (
	// Owns leads to a descendant.
	Owns EdgeType = "owns"
	// Selects leads from a Service, a disruption budget or a network policy to a pod.
	Selects EdgeType = "selects"
	// Routes leads from an Ingress or a Gateway API route to a backend.
	Routes EdgeType = "routes"
	// Uses leads to a ConfigMap, Secret, claim or ServiceAccount.
	Uses EdgeType = "uses"
	// Scales leads from an autoscaler to its target.
	Scales EdgeType = "scales"
	// Binds leads from an RBAC binding to its role and its ServiceAccounts.
	Binds EdgeType = "binds"
)

// Edge joins two of a graph's objects.
type Edge struct {
	From manifest.ID `json:"from"`
	To   manifest.ID `json:"to"`
	Type EdgeType    `json:"type"`
}

// Options tune a graph. The zero value gives health, and the logs of what fails.
type Options struct {
	// Drift also compares a release's objects with its manifest, which takes their whole content.
	Drift bool
	// Rules are laid over the health rules that the revision keeps. They must name their kinds as KIND.GROUP.
	Rules *health.Rules
}
