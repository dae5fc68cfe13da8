package record

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/landfall-dev/landfall/internal/k8s/namespaces"
	"github.com/landfall-dev/landfall/kube"
)

// BatchSize is the most heads to give to [LoadBatch]. It bounds the length of the request and the size of the answer.
const BatchSize = 50

// LoadBatch is [LoadWithValues] for many revisions, by a list in place of a request for each. It returns nil in the place
// of one that has several parts, cannot be read, or was saved again since its head was listed: load that by itself.
func LoadBatch(ctx context.Context, cluster *kube.Cluster, heads []Head) ([]*Revision, error) {
	var saves, places []string
	for _, head := range heads {
		if head.Err == nil && len(head.parts) == 1 && head.parts[head.Namespace] == 1 {
			saves, places = append(saves, head.save), append(places, head.Namespace)
		}
	}
	selector := kube.Selector{Labels: labelRole + "=" + roleHead + "," + labelSave + " in (" + strings.Join(saves, ",") + ")"}
	secrets, err := namespaces.List(ctx, places, func(ctx context.Context, namespace string) ([]*corev1.Secret, error) {
		return kube.List[corev1.Secret](ctx, cluster, namespace, selector)
	})
	if err != nil {
		return nil, err
	}
	revisions := make([]*Revision, len(heads))
	for _, secret := range secrets {
		head := headOf(&secret.ObjectMeta)
		i := slices.IndexFunc(heads, func(h Head) bool { return h.uid == head.uid && h.save == head.save })
		if i < 0 || head.Err != nil {
			continue
		}
		if b, err := readBody(ctx, cluster, head, head.Namespace, secret.Data[dataKey], &usage{}); err == nil {
			revisions[i] = &Revision{
				Head: head, Objects: b.Objects, Leftovers: b.Leftovers, Hooks: b.Hooks, Unserved: b.Unserved, Details: b.Details,
			}
		}
	}
	return revisions, nil
}
