package record

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// AllHeads is the label selector of the Secrets that head the revisions of every release.
const AllHeads = labelRole + "=" + roleHead

// WatchedHead reads a head from the metadata of a Secret that [AllHeads] matches, as a watch gives it.
func WatchedHead(meta *metav1.ObjectMeta) Head { return headOf(meta) }

// Version returns the UID and the resourceVersion of the head's Secret, by which a watch orders what it sees.
func (h Head) Version() (types.UID, string) { return h.uid, h.resourceVersion }
