package plan

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/internal/engine/drift"
	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/manifest"
)

// Finding is how one object compares with its manifest. It holds no value, since that could be a secret.
type Finding struct {
	ID manifest.ID
	// ResourceVersion is that of the live object, if there is one.
	ResourceVersion string
	// Fields are the paths that have drifted, and By the managers that wrote them.
	Fields, By []string
	Deleted    bool
	// Replaced is set if the record has another UID, which would keep a later prune from deleting the object.
	Replaced bool
	// Stranded are paths that the release manages and the manifest lacks. A repair leaves such fields behind if it stops
	// between taking them from their editor and removing them. Only a dry run can confirm that they are drift.
	Stranded []string
	// Exempt says why the object is left as it is, until it changes again.
	Exempt string
	// Err is why the object could not be compared or written.
	Err error
}

// HasDrifted reports whether there is anything to tell the user.
func (f Finding) HasDrifted() bool {
	return f.Deleted || len(f.Fields) > 0 || f.Exempt != "" || f.Err != nil
}

// NeedsRepair reports whether a repair would write the object or its entry.
func (f Finding) NeedsRepair() bool {
	return (f.Deleted || f.Replaced || len(f.Fields)+len(f.Stranded) > 0) && f.Exempt == "" && f.Err == nil
}

// FindDrift compares some of the bundle's objects with the live ones. It may return [NeedsContent].
func FindDrift(in Input, objects []Object) ([]Finding, error) {
	p := newPlanner(in)
	writes := p.repairWrites(objects)
	if err := needContent(writes); err != nil {
		return nil, err
	}
	findings := make([]Finding, len(writes))
	for i, w := range writes {
		findings[i] = p.findDrift(w)
	}
	return findings, nil
}

func (p *planner) repairWrites(objects []Object) []*Write {
	writes := make([]*Write, len(objects))
	for i, object := range objects {
		writes[i] = new(p.newWrite(object))
	}
	p.noteAutoscalers(writes)
	return writes
}

func (p *planner) findDrift(w *Write) Finding {
	found := Finding{ID: w.ID}
	if w.Resource == nil {
		found.Err = fmt.Errorf("the cluster has no kind %s in %s; is its CRD installed?", w.GVK.Kind, w.GVK.GroupVersion())
		return found
	}
	if w.Live == nil {
		found.Deleted = true
		return found
	}
	found.ResourceVersion = w.Live.ResourceVersion
	found.Replaced = p.History.Entry(w.ID).UID != w.Live.UID
	found.Exempt = WhyNotRepair(p.Owner, w.Live)
	found.Deleted = w.Live.IsTerminating()
	if found.Exempt == "" {
		found.Err = p.findDriftedFields(w, &found)
	}
	return found
}

// WhyNotRepair says why a release must not write a live object now, or returns nothing. It accepts nil.
func WhyNotRepair(release ownership.Owner, live *Live) string {
	if live == nil {
		return ""
	}
	if owner := ownership.Of(live); owner != release && owner != (ownership.Owner{}) {
		return fmt.Sprintf("it now belongs to %s, and is left to that", owner)
	}
	if live.IsTerminating() {
		return "it is being deleted, and cannot be created again until it has gone"
	}
	return ""
}

func (p *planner) findDriftedFields(w *Write, found *Finding) error {
	wanted, err := Decode(w.Manifest)
	if err != nil {
		return err
	}
	live, err := Decode(w.Live.Raw)
	if err != nil {
		return err
	}
	live.SetGroupVersionKind(w.GVK)
	// If nobody has touched the release's fields since it wrote them, what they lack was taken out by admission.
	last := p.History.Entry(w.ID)
	isUntouched := !found.Replaced && last.Fields != "" && last.Fields == w.Live.Fingerprint && last.Autoscaled == w.Autoscaled
	for _, field := range drift.Repairable(wanted.Object, live.Object, w.Manager) {
		isAutoscaled := field.Path == "spec.replicas" && (w.Autoscaled || w.AutoscalersHidden && field.ByAutoscaler)
		if isAutoscaled || isUntouched && field.Wanted != nil {
			continue
		}
		found.Fields = append(found.Fields, field.Path)
		if field.By != "" && !slices.Contains(found.By, field.By) {
			found.By = append(found.By, field.By)
		}
	}
	ours := ownership.Applied(w.Live.ManagedFields, w.Manager)
	if ours == nil || isUntouched {
		return nil
	}
	// The release also manages what its manifest sets to null, which the live object lacks too.
	absent := drift.Added(live.Object, []metav1.ManagedFieldsEntry{*ours})
	for _, path := range drift.Added(wanted.Object, []metav1.ManagedFieldsEntry{*ours}) {
		if !slices.ContainsFunc(absent, path.Equals) {
			found.Stranded = append(found.Stranded, strings.TrimPrefix(path.String(), "."))
		}
	}
	return nil
}
