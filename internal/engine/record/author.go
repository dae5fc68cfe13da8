package record

import (
	"context"
	"slices"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// clockSlack allows for a revision's time, which is the cluster's only as a client has estimated it.
const clockSlack = time.Second

// Runs tells which user's run of a release made a write.
type Runs struct {
	release ownership.Owner
	runs    []run
}

// run is a revision, and the time in which it wrote. The end is zero while it is under way.
type run struct {
	Head
	began, ended time.Time
}

// ReadRuns lists the kept revisions of a release, with one request.
func ReadRuns(ctx context.Context, cluster *kube.Cluster, release ownership.Owner) (Runs, error) {
	secrets, err := listSecrets(ctx, cluster, release.Namespace, Selector(release.Name))
	runs := make([]run, len(secrets))
	for i, secret := range secrets {
		// A revision is saved before its first write.
		runs[i] = run{Head: headOf(&secret.ObjectMeta), began: secret.CreationTimestamp.Time}
	}
	slices.SortFunc(runs, func(a, b run) int { return a.Number - b.Number })
	for i := range runs {
		if runs[i].Status != Pending {
			runs[i].ended = runs[i].Updated.Add(clockSlack)
		}
		if i+1 < len(runs) && (runs[i].ended.IsZero() || runs[i+1].began.Before(runs[i].ended)) {
			runs[i].ended = runs[i+1].began
		}
	}
	return Runs{release, runs}, err
}

// UserOf returns the user whose run left an object in this state. It returns "" if no kept revision is known to have
// done that, as after a sync's repair, which makes none.
func (r Runs) UserOf(ctx context.Context, cluster *kube.Cluster, id manifest.ID, object metav1.Object) string {
	manager := r.release.Manager()
	entry := ownership.Applied(object.GetManagedFields(), manager)
	if entry == nil || entry.Time == nil {
		return ""
	}
	candidates := slices.DeleteFunc(slices.Clone(r.runs), func(one run) bool {
		return entry.Time.Time.Before(one.began) || !one.ended.IsZero() && entry.Time.After(one.ended)
	})
	if len(candidates) == 0 {
		return ""
	}
	if user := candidates[0].Origin.User; !slices.ContainsFunc(candidates, func(other run) bool { return other.Origin.User != user }) {
		return user
	}
	// The runs of two users met within a second. The first whose record has this state of the object wrote it.
	fingerprints := []string{
		ownership.Fingerprint(object.GetManagedFields(), manager, strconv.FormatInt(object.GetGeneration(), 10)),
		ownership.Fingerprint(object.GetManagedFields(), manager, object.GetResourceVersion()),
	}
	hasState := func(e Entry) bool { return e.ID == id && e.Fields != "" && slices.Contains(fingerprints, e.Fields) }
	for _, candidate := range candidates {
		revision, err := Load(ctx, cluster, candidate.Head)
		if err != nil {
			return ""
		}
		if slices.ContainsFunc(revision.Objects, hasState) {
			return candidate.Origin.User
		}
	}
	return ""
}
