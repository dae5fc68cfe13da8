// Package access says who a caller is and what they may do. The cluster decides both.
package access

import (
	"errors"
	"slices"
	"strings"

	"k8s.io/client-go/rest"

	"github.com/landfall-dev/landfall/kube"
)

// Masters is the group that bypasses RBAC. It is never impersonated.
const Masters = "system:masters"

// Identity is a user of the cluster.
type Identity struct {
	Name   string              `json:"name"`
	UID    string              `json:"uid,omitempty"`
	Groups []string            `json:"groups,omitempty"`
	Extra  map[string][]string `json:"extra,omitempty"`
}

// Key is the same for the same user. A ServiceAccount that is made again under its old name is another.
func (i Identity) Key() string { return i.UID + "\x00" + i.Name }

// IsMaster reports whether the user has rights that they lose when they act through the agent.
func (i Identity) IsMaster() bool { return slices.Contains(i.Groups, Masters) }

// Impersonate returns a view of the cluster that acts as the user, less the group [Masters].
func (i Identity) Impersonate(cluster *kube.Cluster) (*kube.Cluster, error) {
	if i.Name == "" || i.Name == "system:anonymous" {
		return nil, errors.New("an anonymous user cannot act through the agent")
	}
	// A header's value loses the space around it on the way.
	groups := slices.DeleteFunc(slices.Clone(i.Groups), func(group string) bool { return strings.TrimSpace(group) == Masters })
	if i.hasOnlyImpliedGroups() {
		groups = nil
	}
	return cluster.InNamespace("default").Impersonate(rest.ImpersonationConfig{UserName: i.Name, UID: i.UID, Groups: groups, Extra: i.Extra})
}

// The API server gives a ServiceAccount its usual groups by itself, so the agent needs no right to name groups.
func (i Identity) hasOnlyImpliedGroups() bool {
	rest, isAccount := strings.CutPrefix(i.Name, "system:serviceaccount:")
	namespace, _, _ := strings.Cut(rest, ":")
	implied := []string{"system:authenticated", "system:serviceaccounts", "system:serviceaccounts:" + namespace}
	return isAccount && slices.Equal(slices.Sorted(slices.Values(i.Groups)), implied)
}
