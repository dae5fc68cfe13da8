package record

import (
	"context"
	"encoding/json"
	"errors"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/kube"
)

// labelDecrypted marks the heads of the revisions that have decrypted values, so that only those need to be read for them.
const labelDecrypted = "landfall.dev/decrypted"

// WatchDecrypted calls learn with the decrypted values of all the revisions in a namespace, and then with those of each
// new one. It returns as [kube.Resource.Watch] does, or if the first list fails.
func WatchDecrypted(ctx context.Context, cluster *kube.Cluster, namespace string, learn func(values []string)) error {
	secrets, err := cluster.Resource(ctx, corev1.SchemeGroupVersion.WithKind("Secret"))
	if err != nil {
		return err
	}
	var values []string
	listed := false
	options := kube.WatchOptions{Namespace: namespace, Selector: kube.Selector{Labels: labelDecrypted}, MetadataOnly: true}
	return secrets.Watch(ctx, options, func(event kube.WatchEvent) error {
		switch event.Type {
		case kube.Listed, kube.Added, kube.Modified:
			var secret metav1.PartialObjectMetadata
			if err := json.Unmarshal(event.Object, &secret); err != nil {
				return err
			}
			revision, err := Load(ctx, cluster, headOf(&secret.ObjectMeta))
			if err == nil {
				values = append(values, revision.Concealed()...)
			} else if !errors.Is(err, kube.ErrNotFound) && !errors.Is(err, ErrDamaged) && !errors.Is(err, ErrNewer) {
				return err
			}
		case kube.ListEnded:
			listed = true
		case kube.Interrupted:
			if !listed {
				return event.Err
			}
			return nil
		default:
			return nil
		}
		if listed {
			learn(values)
			values = nil
		}
		return nil
	})
}
