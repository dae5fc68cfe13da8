package op

import (
	"context"

	"github.com/landfall-dev/landfall/internal/engine"
	"github.com/landfall-dev/landfall/kube"
)

// Preview is Diff with what a confirmation needs, above all the fingerprint to put into the request.
func (r Rollback) Preview(ctx context.Context, cluster *kube.Cluster) (*engine.Preview, error) {
	options, err := releaseOptions(r.Release, r.ChangeOptions, r.ReleaseOptions, nil)
	if err != nil {
		return nil, err
	}
	return engine.PreviewRollback(ctx, cluster, r.Revision, options)
}

// CheckFingerprint tells, without the release's lock, whether Run would be refused for its fingerprint.
func (r Rollback) CheckFingerprint(ctx context.Context, cluster *kube.Cluster) error {
	preview, err := r.Preview(ctx, cluster)
	if err == nil {
		_, err = engine.Confirmation{Fingerprint: r.Fingerprint}.Check(preview)
	}
	return err
}

func (r Rollback) operation() engine.Operation {
	if r.Fingerprint == "" {
		return engine.Rollback(r.Revision)
	}
	confirmation := engine.Confirmation{Fingerprint: r.Fingerprint}
	if store := r.Checkpoints; store != nil {
		confirmation.Earlier = store.Load().Approval
		confirmation.Save = func(approval *engine.Approval) error {
			checkpoint := store.Load()
			checkpoint.Approval = approval
			return store.Save(checkpoint)
		}
	}
	return engine.ConfirmedRollback(r.Revision, confirmation)
}
