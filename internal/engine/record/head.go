package record

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// SecretType is that of every Secret in which Landfall stores something of its own.
const SecretType = "landfall.dev/release"

const (
	dataKey = "record"

	labelRole      = "landfall.dev/record"
	labelRelease   = "landfall.dev/record-release"
	labelNamespace = "landfall.dev/record-namespace"
	labelSave      = "landfall.dev/record-save"
	labelRevision  = "landfall.dev/revision"
	labelStatus    = "landfall.dev/status"
	// labelDecrypted marks the revisions that have decrypted values. The consoles of earlier versions read only those for them.
	labelDecrypted = "landfall.dev/decrypted"

	annotationFormat      = "landfall.dev/format"
	annotationParts       = "landfall.dev/parts"
	annotationUpdated     = "landfall.dev/updated"
	annotationDescription = "landfall.dev/description"
	annotationObjects     = "landfall.dev/objects"
	annotationHistory     = "landfall.dev/history"
	annotationEndedJobs   = "landfall.dev/ended-jobs"
	annotationOrigin      = "landfall.dev/origin"
	annotationCause       = "landfall.dev/cause"
	annotationHookRuns    = "landfall.dev/hook-runs"
	annotationCheckpoint  = "landfall.dev/rollback-checkpoint"

	roleHead  = "head"
	rolePart  = "part"
	roleState = "state"
)

// Selector is the label selector of the Secrets that head a release's revisions.
func Selector(release string) string {
	return labelRole + "=" + roleHead + "," + labelRelease + "=" + release
}

// SelectorWithState is [Selector] that also matches the release's sync state. With no name it matches those of every release.
func SelectorWithState(release string) string {
	selector := fmt.Sprintf("%s in (%s,%s)", labelRole, roleHead, roleState)
	if release == "" {
		return selector
	}
	return selector + "," + labelRelease + "=" + release
}

// StateLabels make [ReadHistory] find a release's sync state in the list that it makes anyway.
func StateLabels(release string) map[string]string {
	return map[string]string{labelRole: roleState, labelRelease: release}
}

// ReleaseOf names the release whose record a Secret with these labels is part of, if any. A sync state is no part of it,
// since that tracks no object and can outlive the release.
func ReleaseOf(labels map[string]string) (namespace, name string, ok bool) {
	return labels[labelNamespace], labels[labelRelease], labels[labelRole] != "" && labels[labelRole] != roleState
}

func (h *Head) secretName() string { return fmt.Sprintf("landfall.%s.v%d", h.Release, h.Number) }

func (h *Head) partName(index int) string {
	return fmt.Sprintf("%s.%s.%d", h.secretName(), h.save, index)
}

func (h *Head) labels(role string) map[string]string {
	return map[string]string{
		labelRole: role, labelRelease: h.Release, labelNamespace: h.Namespace,
		labelRevision: strconv.Itoa(h.Number), labelSave: h.save,
	}
}

func (h *Head) metadata() (metav1.ObjectMeta, error) {
	parts, err := json.Marshal(h.parts)
	jobs, jobsErr := json.Marshal(append([]EndedJob{}, h.EndedJobs...))
	origin, originErr := json.Marshal(h.Origin.bounded())
	labels := h.labels(roleHead)
	labels[labelStatus] = string(h.Status)
	meta := metav1.ObjectMeta{
		Name: h.secretName(), Namespace: h.Namespace, Labels: labels, UID: h.uid, ResourceVersion: h.resourceVersion,
		Annotations: map[string]string{
			annotationFormat:      strconv.Itoa(cmp.Or(h.format, 1)),
			annotationParts:       string(parts),
			annotationUpdated:     h.Updated.UTC().Format(time.RFC3339),
			annotationDescription: h.Description,
			annotationObjects:     strconv.Itoa(h.ObjectCount),
			annotationHistory:     strconv.Itoa(h.History),
			annotationEndedJobs:   string(jobs),
			annotationOrigin:      string(origin),
		},
	}
	if h.hasDecrypted {
		labels[labelDecrypted] = "true"
	}
	if h.Cause != "" {
		meta.Annotations[annotationCause] = shortened(h.Cause)
	}
	if len(h.HookRuns) > 0 {
		runs, err := json.Marshal(h.HookRuns)
		if err != nil {
			return meta, err
		}
		meta.Annotations[annotationHookRuns] = string(runs)
	}
	if h.Checkpoint != nil {
		checkpoint, err := h.Checkpoint.encode()
		if err != nil {
			return meta, err
		}
		meta.Annotations[annotationCheckpoint] = string(checkpoint)
	}
	return meta, errors.Join(err, jobsErr, originErr)
}

func headOf(meta *metav1.ObjectMeta) Head {
	h := Head{
		Release: meta.Labels[labelRelease], Namespace: meta.Namespace,
		Status: Status(meta.Labels[labelStatus]), Description: meta.Annotations[annotationDescription],
		save: meta.Labels[labelSave], uid: meta.UID, resourceVersion: meta.ResourceVersion,
	}
	h.Number, _ = strconv.Atoi(meta.Labels[labelRevision])
	h.ObjectCount, _ = strconv.Atoi(meta.Annotations[annotationObjects])
	h.History, _ = strconv.Atoi(meta.Annotations[annotationHistory])
	h.Updated, _ = time.Parse(time.RFC3339, meta.Annotations[annotationUpdated])
	h.Cause = meta.Annotations[annotationCause]
	h.hasDecrypted = meta.Labels[labelDecrypted] != ""
	format, _ := strconv.Atoi(meta.Annotations[annotationFormat])
	switch {
	case format > Format:
		h.Err = fmt.Errorf("%w: Secret %s/%s has format %d, and this version reads up to %d; upgrade Landfall",
			ErrNewer, meta.Namespace, meta.Name, format, Format)
	case format < 1 || h.Number < 1 || meta.Name != h.secretName() || h.save == "" || h.History < 0 ||
		json.Unmarshal([]byte(cmp.Or(meta.Annotations[annotationEndedJobs], "[]")), &h.EndedJobs) != nil ||
		json.Unmarshal([]byte(cmp.Or(meta.Annotations[annotationCheckpoint], "null")), &h.Checkpoint) != nil ||
		json.Unmarshal([]byte(cmp.Or(meta.Annotations[annotationOrigin], "null")), &h.Origin) != nil ||
		json.Unmarshal([]byte(cmp.Or(meta.Annotations[annotationHookRuns], "null")), &h.HookRuns) != nil ||
		json.Unmarshal([]byte(meta.Annotations[annotationParts]), &h.parts) != nil || !h.hasSaneParts():
		h.Err = damaged(meta.Namespace, meta.Name, "its labels or annotations were changed")
	}
	return h
}

func (h *Head) hasSaneParts() bool {
	for _, count := range h.parts {
		if count < 1 || count > maxBodyBytes/partBytes+1 {
			return false
		}
	}
	return h.parts[h.Namespace] > 0
}

func damaged(namespace, secret, why string) error {
	return fmt.Errorf("%w: Secret %s/%s: %s; restore it from a backup, or delete it to go on without that revision",
		ErrDamaged, namespace, secret, why)
}
