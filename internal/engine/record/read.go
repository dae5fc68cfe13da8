package record

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/kube"
)

const parallelParts = 4

// Heads lists a release's revisions, oldest first, with one request. With no release name it lists those of every
// release, and with no namespace those in all of them.
func Heads(ctx context.Context, cluster *kube.Cluster, namespace, release string) ([]Head, error) {
	selector := labelRole + "=" + roleHead
	if release != "" {
		selector = Selector(release)
	}
	secrets, err := listSecrets(ctx, cluster, namespace, selector)
	if err != nil {
		return nil, err
	}
	return headsOf(secrets), nil
}

// HeadsAndStates is [Heads] that also returns the metadata of the releases' sync states, from the same request.
func HeadsAndStates(ctx context.Context, cluster *kube.Cluster, namespace, release string) ([]Head, []*metav1.ObjectMeta, error) {
	secrets, err := listSecrets(ctx, cluster, namespace, SelectorWithState(release))
	var states []*metav1.ObjectMeta
	secrets = slices.DeleteFunc(secrets, func(secret *metav1.PartialObjectMetadata) bool {
		isState := secret.Labels[labelRole] == roleState
		if isState {
			states = append(states, &secret.ObjectMeta)
		}
		return isState
	})
	return headsOf(secrets), states, err
}

// HeadsAndState is [HeadsAndStates] for one release. Its state is nil if it has none.
func HeadsAndState(ctx context.Context, cluster *kube.Cluster, namespace, release string) ([]Head, *metav1.ObjectMeta, error) {
	heads, states, err := HeadsAndStates(ctx, cluster, namespace, release)
	if len(states) == 0 {
		return heads, nil, err
	}
	return heads, states[0], err
}

func headsOf(secrets []*metav1.PartialObjectMetadata) []Head {
	heads := make([]Head, len(secrets))
	for i, secret := range secrets {
		heads[i] = headOf(&secret.ObjectMeta)
	}
	slices.SortFunc(heads, func(a, b Head) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Release, b.Release), cmp.Compare(a.Number, b.Number))
	})
	return heads
}

func listSecrets(ctx context.Context, cluster *kube.Cluster, namespace, selector string) ([]*metav1.PartialObjectMetadata, error) {
	resource, err := cluster.Resource(ctx, corev1.SchemeGroupVersion.WithKind("Secret"))
	if err != nil {
		return nil, err
	}
	return kube.List[metav1.PartialObjectMetadata](ctx, resource, namespace, kube.Selector{Labels: selector})
}

// Load reads a revision, without the values of Secrets in other namespaces.
func Load(ctx context.Context, cluster *kube.Cluster, head Head) (*Revision, error) {
	return load(ctx, cluster, head, &usage{})
}

func load(ctx context.Context, cluster *kube.Cluster, head Head, used *usage) (*Revision, error) {
	for {
		secret, err := kube.Get[corev1.Secret](ctx, cluster, head.Namespace, head.secretName())
		if err != nil {
			return nil, cmp.Or(head.Err, err)
		}
		current := headOf(&secret.ObjectMeta)
		if current.Err != nil {
			return nil, current.Err
		}
		b, err := readBody(ctx, cluster, current, head.Namespace, secret.Data[dataKey], used)
		switch {
		case err == nil:
			return &Revision{
				Head: current, Objects: b.Objects, Leftovers: b.Leftovers, Hooks: b.Hooks, Unserved: b.Unserved, Details: b.Details,
			}, nil
		case !errors.Is(err, kube.ErrNotFound):
			return nil, err
		}
		// A reader without the lock can meet a part that a newer save has just swept away.
		again, getErr := kube.Get[corev1.Secret](ctx, cluster, head.Namespace, head.secretName())
		if getErr != nil || again.Labels[labelSave] == current.save {
			return nil, cmp.Or(getErr, damaged(head.Namespace, head.secretName(), "a part is missing: "+err.Error()))
		}
	}
}

// LoadWithValues reads a revision whole. Values that went with their namespace are left out.
func LoadWithValues(ctx context.Context, cluster *kube.Cluster, head Head) (*Revision, error) {
	var used usage
	revision, err := load(ctx, cluster, head, &used)
	if err != nil {
		return nil, err
	}
	whole := body{Objects: revision.Objects, Leftovers: revision.Leftovers, Hooks: revision.Hooks}
	for namespace, entries := range whole.secretsOutside(revision.Namespace) {
		if revision.parts[namespace] == 0 {
			continue
		}
		values, err := readBody(ctx, cluster, revision.Head, namespace, nil, &used)
		if errors.Is(err, kube.ErrNotFound) {
			continue
		}
		if err != nil {
			return nil, err
		}
		join(entries, values)
	}
	return revision, nil
}

// readBody gathers what one namespace holds, and adds it to the revision's usage. In the release's own namespace,
// the first part is in the head.
func readBody(ctx context.Context, cluster *kube.Cluster, head Head, namespace string, first []byte, used *usage) (*body, error) {
	stream := &partReader{count: head.parts[namespace], fetch: func(from, to int) ([][]byte, error) {
		return fetchParts(ctx, cluster, head, namespace, from, to)
	}}
	if namespace == head.Namespace {
		stream.parts = [][]byte{first}
	}
	b, err := stream.decode(maxBodyBytes - used.bytes)
	if stream.err != nil {
		return nil, stream.err
	}
	if err == nil {
		err = used.add(b.usage)
	}
	if err != nil {
		return nil, damaged(head.Namespace, head.secretName(), fmt.Sprintf("its data in namespace %s cannot be read (%v)", namespace, err))
	}
	return b, nil
}

func fetchParts(ctx context.Context, cluster *kube.Cluster, head Head, namespace string, from, to int) ([][]byte, error) {
	parts := make([][]byte, to-from)
	group, ctx := errgroup.WithContext(ctx)
	for i := range parts {
		group.Go(func() error {
			secret, err := kube.Get[corev1.Secret](ctx, cluster, namespace, head.partName(from+i))
			if err == nil {
				parts[i] = secret.Data[dataKey]
			}
			return err
		})
	}
	return parts, group.Wait()
}
