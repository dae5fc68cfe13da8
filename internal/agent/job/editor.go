package job

import (
	"context"
	"time"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/manifest"
)

// feedLag is how far the time at which the feed saw a write may lie outside the run of the job that made it.
const feedLag = 5 * time.Minute

// EditorOf returns the submitter of the job whose edit, such as a scale or a restart, left an object in this state. It
// returns "" if no job is known to have done that. It looks at everybody's jobs, so call it only for a caller who may see the object.
func (s *Service) EditorOf(ctx context.Context, id manifest.ID, object metav1.Object, seen time.Time) (string, error) {
	if err := s.index.sync(ctx); err != nil {
		return "", err
	}
	for _, job := range s.index.where(func(job *indexed) bool {
		ranThen := seen.After(job.Job.Accepted.Add(-feedLag)) && (job.Job.Ended.IsZero() || seen.Before(job.Job.Ended.Add(feedLag)))
		return ranThen && job.Job.Target == id.Short() && (id.Namespace == "" || id.Namespace == job.Job.Namespace) && !job.Job.DryRun
	}) {
		if wrote, err := s.hasWritten(ctx, job.status, object); err != nil {
			return "", err
		} else if wrote {
			return job.Job.Submitter, nil
		}
	}
	return "", nil
}

// hasWritten goes by the edit's checkpoint, which has the object as the server returned it from the write.
func (s *Service) hasWritten(ctx context.Context, job status, object metav1.Object) (bool, error) {
	for from := job.Order; ; {
		entries, err := s.log.Chain(ctx, job.Job.ID, from)
		if err != nil || len(entries) == 0 {
			return false, err
		}
		for _, entry := range entries {
			from = entry.Sequence + 1
			var n notes
			if entry.Kind != kindNotes || s.sealer.open(entry.Body, &n, entry.Kind, entry.Job, job.Ticket) != nil {
				continue
			}
			before, after := gjson.GetBytes(n.Edit, "before.metadata"), gjson.GetBytes(n.Edit, "after.metadata")
			version := after.Get("resourceVersion").Str
			// The checkpoint from ahead of the write has the same version on both sides, which somebody else wrote.
			isWritten := version != before.Get("resourceVersion").Str
			if isWritten && version == object.GetResourceVersion() && after.Get("uid").Str == string(object.GetUID()) {
				return true, nil
			}
		}
	}
}
