package release

import (
	"context"
	"fmt"
	"time"

	"github.com/landfall-dev/landfall/internal/engine"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/kube"
)

// Revision is one entry in a release's history.
type Revision struct {
	Revision int `json:"revision"`
	// Status is healthy, applied (written and not followed), failed, timeout, pending (under way, or killed),
	// interrupted, removed, or unreadable.
	Status      string    `json:"status"`
	Updated     time.Time `json:"updated"`
	Description string    `json:"description"`
	Objects     int       `json:"objects"`
}

// History returns the kept revisions of a release in the cluster's default namespace, oldest first.
func History(ctx context.Context, cluster *kube.Cluster, name string) ([]Revision, error) {
	heads, err := headsOf(ctx, cluster, name)
	if err != nil {
		return nil, err
	}
	revisions := make([]Revision, len(heads))
	for i, head := range heads {
		revision := Revision{
			Revision: head.Number, Status: string(head.Status), Updated: head.Updated,
			Description: head.Description, Objects: head.ObjectCount,
		}
		if head.Err != nil {
			revision.Status, revision.Description = "unreadable", head.Err.Error()
		} else if head.Status == record.Pending && i < len(heads)-1 {
			revision.Status = string(record.Interrupted)
		}
		revisions[i] = revision
	}
	return revisions, nil
}

// Previous returns the revision that [Rollback] would now choose by itself. Pass it on, and a rollback that is
// repeated goes to the same place. A release with no good revision has none, and that is [ErrNotFound].
func Previous(ctx context.Context, cluster *kube.Cluster, name string) (int, error) {
	heads, err := headsOf(ctx, cluster, name)
	if err != nil {
		return 0, err
	}
	target, err := record.ChooseTarget(heads, 0)
	return target.Number, err
}

func headsOf(ctx context.Context, cluster *kube.Cluster, name string) ([]record.Head, error) {
	if err := engine.CheckName(name); err != nil {
		return nil, err
	}
	heads, err := record.Heads(ctx, cluster, cluster.Namespace(), name)
	if err != nil {
		return nil, fmt.Errorf("read the record of %s: %w", name, err)
	}
	if len(heads) == 0 {
		return nil, record.NoSuchRelease(cluster.Namespace(), name)
	}
	return heads, nil
}
