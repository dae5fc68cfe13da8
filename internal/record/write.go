package record

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/kube"
)

// Save stores a new revision, or replaces one that was loaded or saved before. The parts of each save have names
// of their own and the head is one write, so a save that is cut short leaves the earlier one whole.
func Save(ctx context.Context, cluster *kube.Cluster, revision *Revision) error {
	head := revision.Head
	head.save, head.parts = strings.ToLower(rand.Text()[:8]), map[string]int{}
	head.Updated, head.ObjectCount = cluster.Now(), len(revision.Objects)
	var own, foreign []*corev1.Secret
	for namespace, b := range revision.split() {
		parts, err := b.encode()
		if err != nil {
			return err
		}
		head.parts[namespace] = len(parts)
		for i, part := range parts {
			secret := &corev1.Secret{
				ObjectMeta: metav1.ObjectMeta{Name: head.partName(i), Namespace: namespace, Labels: head.labels(rolePart)},
				Type:       secretType,
				Data:       map[string][]byte{dataKey: part},
			}
			if namespace == head.Namespace {
				own = append(own, secret)
			} else {
				foreign = append(foreign, secret)
			}
		}
	}
	// Only a head leads to the namespaces that hold values, so a new one must be there before them.
	before, after := slices.Concat(own[1:], foreign), []*corev1.Secret(nil)
	if head.uid == "" {
		before, after = own[1:], foreign
	}
	err := createParts(ctx, cluster, head, before)
	if err == nil {
		err = writeHead(ctx, cluster, &head, own[0])
	}
	if err == nil {
		revision.Head = head
		err = createParts(ctx, cluster, head, after)
	}
	if err != nil {
		return fmt.Errorf("record revision %d of %s: %w", head.Number, head.Release, err)
	}
	return nil
}

func createParts(ctx context.Context, cluster *kube.Cluster, head Head, parts []*corev1.Secret) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelParts)
	for _, part := range parts {
		group.Go(func() error {
			_, err := kube.Create(ctx, cluster, part, kube.WriteOptions{})
			// A namespace that is yet to be made, or is going, holds no Secret whose values could be needed.
			noNamespace := apierrors.IsNotFound(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
			if apierrors.IsAlreadyExists(err) || noNamespace && part.Namespace != head.Namespace {
				return nil
			}
			return err
		})
	}
	return group.Wait()
}

func writeHead(ctx context.Context, cluster *kube.Cluster, head *Head, secret *corev1.Secret) error {
	var err error
	if secret.ObjectMeta, err = head.metadata(); err != nil {
		return err
	}
	write := kube.Update[corev1.Secret]
	if head.uid == "" {
		write = kube.Create[corev1.Secret]
	}
	stored, err := write(ctx, cluster, secret, kube.WriteOptions{})
	if apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err) {
		if stored, err = kube.Get[corev1.Secret](ctx, cluster, secret.Namespace, secret.Name); err != nil {
			return err
		}
		// It is this very save if only the reply was lost.
		if stored.Labels[labelSave] != head.save {
			return fmt.Errorf("someone else has written Secret %s/%s, and it is left as it is", secret.Namespace, secret.Name)
		}
	}
	if err != nil {
		return err
	}
	head.uid, head.resourceVersion = stored.UID, stored.ResourceVersion
	return nil
}

// Trim deletes the revisions in drop, and every part that no revision in keep refers to.
// Both are of one release, whose lock the caller holds.
func Trim(ctx context.Context, cluster *kube.Cluster, keep, drop []Head) error {
	all := slices.Concat(keep, drop)
	if len(all) == 0 {
		return nil
	}
	home, foreign := all[0].Namespace, map[string]bool{}
	for _, head := range all {
		for namespace := range head.parts {
			foreign[namespace] = true
		}
	}
	delete(foreign, home)
	// Values go first, while a head still leads to them.
	for _, namespace := range slices.Sorted(maps.Keys(foreign)) {
		if err := sweep(ctx, cluster, all[0], namespace, keep); err != nil {
			return err
		}
	}
	for _, head := range drop {
		if err := kube.Delete[corev1.Secret](ctx, cluster, home, head.secretName(), kube.DeleteOptions{UID: head.uid}); err != nil {
			return err
		}
	}
	return sweep(ctx, cluster, all[0], home, keep)
}

func sweep(ctx context.Context, cluster *kube.Cluster, of Head, namespace string, keep []Head) error {
	selector := fmt.Sprintf("%s=%s,%s=%s,%s=%s", labelRole, rolePart, labelRelease, of.Release, labelNamespace, of.Namespace)
	parts, err := listSecrets(ctx, cluster, namespace, selector)
	for _, part := range parts {
		needed := func(head Head) bool { return head.save == part.Labels[labelSave] || head.Err != nil }
		if !slices.ContainsFunc(keep, needed) {
			err = errors.Join(err, kube.Delete[corev1.Secret](ctx, cluster, namespace, part.Name, kube.DeleteOptions{UID: part.UID}))
		}
	}
	return err
}
