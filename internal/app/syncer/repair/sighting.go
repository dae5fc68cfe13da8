package repair

import (
	"bytes"
	"hash/maphash"
	"strconv"
	"unique"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/internal/engine/drift"
	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/kube"
)

var seed = maphash.MakeSeed()

// sighting is what a watch keeps of an object's metadata.
type sighting struct {
	uid     types.UID
	version uint64
	owner   unique.Handle[ownership.Owner]
	// claims is a hash of who manages what, as far as drift depends on that. notes is one of what controllers keep
	// writing: labels, annotations, finalizers and the status.
	claims, notes uint64
	// fingerprint is what the record would have, had the owner just written the object. touchedFingerprint is what that
	// was at the last change that may have been drift, and touched is the resource version of that change.
	fingerprint, touchedFingerprint string
	touched                         uint64
	// unproven is set if the object has what a fingerprint does not cover: an editor's fields, or a deletion under way.
	unproven bool
	// listed is set once the list that is under way has had the object.
	listed bool
}

func newSighting(resource *kube.Resource, live *plan.Live) *sighting {
	owner := ownership.Of(live)
	object := plan.Object{Resource: resource}
	object.ID = resource.ID(live.Namespace, live.Name)
	s := &sighting{
		uid:         live.UID,
		owner:       unique.Make(owner),
		fingerprint: object.Fingerprint(live, owner.Manager()),
		version:     parseVersion(live.ResourceVersion),
		unproven:    live.IsTerminating() || drift.MayHaveAdded(live.ManagedFields, owner.Manager()),
		listed:      true,
	}
	s.touched, s.touchedFingerprint = s.version, s.fingerprint
	s.claims = maphash.Comparable(seed, live.IsTerminating())
	for _, entry := range live.ManagedFields {
		// The hashes are added up, because the server reorders the entries by their times.
		switch {
		case entry.Subresource == "status":
			s.notes += hashEntry(entry)
		case wroteStringData(entry):
			s.claims += hashEntry(entry)
			s.unproven = true
		case ownership.IsLandfall(entry) || ownership.IsEdit(entry):
			s.claims += hashEntry(entry)
		}
	}
	for group, values := range []map[string]string{live.Labels, live.Annotations} {
		for key, value := range values {
			s.notes += maphash.Comparable(seed, [3]string{strconv.Itoa(group), key, value})
		}
	}
	for _, finalizer := range live.Finalizers {
		s.notes += maphash.String(seed, finalizer)
	}
	return s
}

// wroteStringData reports whether a manager may have changed a Secret's data without taking the keys from the release.
func wroteStringData(entry metav1.ManagedFieldsEntry) bool {
	return entry.FieldsV1 != nil && !ownership.IsLandfall(entry) && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:stringData"`))
}

func hashEntry(entry metav1.ManagedFieldsEntry) uint64 {
	var hash maphash.Hash
	hash.SetSeed(seed)
	hash.WriteString(entry.Manager)
	if entry.Time != nil {
		maphash.WriteComparable(&hash, entry.Time.Unix())
	}
	if entry.FieldsV1 != nil {
		_, _ = hash.Write(entry.FieldsV1.GetRawBytes()) // A hash takes any bytes.
	}
	return hash.Sum64()
}

// parseVersion returns 0 for a resource version that is no number, as an aggregated API may have.
func parseVersion(text string) uint64 {
	version, _ := strconv.ParseUint(text, 10, 64)
	return version
}

// follows reports whether nothing that may be drift has happened since an earlier sighting. It accepts nil for that.
//
// If the claims are the same, only the object's version can have changed the fingerprint. That hints at a list that was
// reordered, unless a single write lies between the two and shows as a controller's note.
func (s *sighting) follows(earlier *sighting, isNextWrite bool) bool {
	if earlier == nil || s.uid != earlier.uid || s.owner != earlier.owner || s.claims != earlier.claims {
		return false
	}
	return s.fingerprint == earlier.fingerprint || isNextWrite && s.notes != earlier.notes
}

// proves reports whether the object is as a release's entry says that it was written.
func (s *sighting) proves(release ownership.Owner, uid types.UID, fields string) bool {
	isSame := fields != "" && (fields == s.fingerprint || fields == s.touchedFingerprint)
	return isSame && !s.unproven && s.uid == uid && s.owner.Value() == release
}
