package lease

import (
	"context"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/landfall-dev/landfall/kube"
)

const progressAnnotation = "landfall.dev/progress"

// ReportProgress has each renewal from now on carry a text, which [Read] returns. That costs no request of its own.
func (l *Lock) ReportProgress(text func() string) { l.progress.Store(&text) }

// Holder is what a Lease says of the process that has it.
type Holder struct {
	// IsAlive is false if nobody has the Lease, or it has run out.
	IsAlive  bool
	Name     string
	Progress string
}

// Read looks at a Lease, without taking it.
func Read(ctx context.Context, cluster *kube.Cluster, namespace, name string) (Holder, error) {
	lease, err := kube.Get[coordinationv1.Lease](ctx, cluster, namespace, name)
	if apierrors.IsNotFound(err) {
		return Holder{}, nil
	}
	if err != nil || holderOf(lease) == "" {
		return Holder{}, err
	}
	return Holder{Name: holderOf(lease), IsAlive: timeLeft(lease, cluster.Now()) > 0, Progress: lease.Annotations[progressAnnotation]}, nil
}
