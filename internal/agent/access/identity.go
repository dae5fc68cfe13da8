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

// Key identifies a user. A ServiceAccount that is recreated under its old name has a new UID, and so another key.
func (i Identity) Key() string { return i.UID + "\x00" + i.Name }

// IsMaster reports whether the user has rights that they lose when they act through the agent.
func (i Identity) IsMaster() bool { return slices.Contains(i.Groups, Masters) }

// Impersonate returns a view of the cluster that acts as the user, less the group [Masters].
func (i Identity) Impersonate(cluster *kube.Cluster) (*kube.Cluster, error) {
	if i.Name == "" || i.Name == "system:anonymous" {
		return nil, errors.New("an anonymous user cannot act through the agent")
	}
	// Groups travel in headers, which lose the space around a value, so " system:masters" must be dropped too.
	groups := slices.DeleteFunc(slices.Clone(i.Groups), func(group string) bool { return strings.TrimSpace(group) == Masters })
	if i.hasOnlyImpliedGroups() {
		groups = nil
	}
	return cluster.InNamespace("default").Impersonate(rest.ImpersonationConfig{UserName: i.Name, UID: i.UID, Groups: groups, Extra: i.Extra})
}

// hasOnlyImpliedGroups reports whether the user is a ServiceAccount with just the usual groups. The API server adds
// those by itself, so the agent can leave them out, and needs no right to impersonate groups.
func (i Identity) hasOnlyImpliedGroups() bool {
	rest, isAccount := strings.CutPrefix(i.Name, "system:serviceaccount:")
	namespace, _, _ := strings.Cut(rest, ":")
	implied := []string{"system:authenticated", "system:serviceaccounts", "system:serviceaccounts:" + namespace}
	return isAccount && slices.Equal(slices.Sorted(slices.Values(i.Groups)), implied)
}
