package record

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/kube"
)

// Save stores a new revision, or replaces one that was loaded or saved before. The parts of each save have names
// of their own and the head is one write, so a save that is cut short leaves the earlier one whole.
func Save(ctx context.Context, cluster *kube.Cluster, revision *Revision) error {
	return saveAt(ctx, cluster, revision, cluster.Now())
}

// Amend is Save for a revision whose run ended earlier. It keeps that time, which a soak counts from.
func Amend(ctx context.Context, cluster *kube.Cluster, revision *Revision) error {
	return saveAt(ctx, cluster, revision, revision.Updated)
}

func saveAt(ctx context.Context, cluster *kube.Cluster, revision *Revision, updated time.Time) error {
	head := revision.Head
	head.save = strings.ToLower(rand.Text()[:8])
	head.format = revision.leastFormat()
	head.parts = map[string]int{}
	head.Updated = updated
	head.ObjectCount = len(revision.Objects)
	head.hasDecrypted = len(revision.Decrypted) > 0
	if err := save(ctx, cluster, revision, head); err != nil {
		return fmt.Errorf("record revision %d of %s: %w", head.Number, head.Release, err)
	}
	return nil
}

func save(ctx context.Context, cluster *kube.Cluster, revision *Revision, head Head) error {
	bodies := revision.split()
	own := bodies[head.Namespace]
	delete(bodies, head.Namespace)
	var (
		foreign []*corev1.Secret
		used    usage
	)
	for namespace, b := range bodies {
		parts, err := b.encode()
		if err := cmp.Or(err, used.add(b.usage)); err != nil {
			return err
		}
		for _, part := range parts {
			foreign = append(foreign, head.nextPart(namespace, part))
		}
	}
	// Only a head says which other namespaces hold parts. A new head is written before those, so that a crash orphans none.
	before, after := foreign, []*corev1.Secret(nil)
	if head.uid == "" {
		before, after = nil, foreign
	}
	// The release's own parts are sent as they are made, since together they can be as large as the release.
	var first *corev1.Secret
	sending := newPartSender(ctx, cluster, head.Namespace)
	err := own.encodeTo(func(part []byte) {
		if secret := head.nextPart(head.Namespace, part); first == nil {
			first = secret
		} else {
			sending.send(secret)
		}
	})
	err = cmp.Or(err, used.add(own.usage))
	if err == nil {
		sending.send(before...)
	}
	if err := cmp.Or(err, sending.Wait()); err != nil {
		return err
	}
	if err := writeHead(ctx, cluster, &head, first, revision.doubtfulSaves); err != nil {
		revision.doubtfulSaves = append(revision.doubtfulSaves, head.save)
		return err
	}
	revision.Head, revision.doubtfulSaves = head, nil
	sending = newPartSender(ctx, cluster, head.Namespace)
	sending.send(after...)
	return sending.Wait()
}

// nextPart counts a part of a namespace, and returns its Secret.
func (h *Head) nextPart(namespace string, data []byte) *corev1.Secret {
	h.parts[namespace]++
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: h.partName(h.parts[namespace] - 1), Namespace: namespace, Labels: h.labels(rolePart)},
		Type:       SecretType,
		Data:       map[string][]byte{dataKey: data},
	}
}

// partSender creates a few parts at a time, until one fails.
type partSender struct {
	*errgroup.Group
	ctx     context.Context
	cluster *kube.Cluster
	home    string
}

func newPartSender(ctx context.Context, cluster *kube.Cluster, home string) partSender {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelParts)
	return partSender{group, ctx, cluster, home}
}

func (s partSender) send(parts ...*corev1.Secret) {
	for _, part := range parts {
		s.Go(func() error {
			_, err := kube.Create(s.ctx, s.cluster, part, kube.WriteOptions{})
			// A namespace that is yet to be made, or is going, holds no Secret whose values could be needed.
			noNamespace := apierrors.IsNotFound(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
			if apierrors.IsAlreadyExists(err) || noNamespace && part.Namespace != s.home {
				return nil
			}
			return err
		})
	}
}

func writeHead(ctx context.Context, cluster *kube.Cluster, head *Head, secret *corev1.Secret, doubtfulSaves []string) error {
	var err error
	secret.ObjectMeta, err = head.metadata()
	if err != nil {
		return err
	}
	write := kube.Update[corev1.Secret]
	if head.uid == "" {
		write = kube.Create[corev1.Secret]
	}
	stored, err := write(ctx, cluster, secret, kube.WriteOptions{})
	if apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err) {
		stored, err = kube.Get[corev1.Secret](ctx, cluster, secret.Namespace, secret.Name)
		if err != nil {
			return err
		}
		// A save is cancelled and made again when a slow server brings the lock into doubt, and then finds its own first try.
		if i := slices.Index(doubtfulSaves, stored.Labels[labelSave]); i >= 0 {
			head.uid, head.resourceVersion = stored.UID, stored.ResourceVersion
			return writeHead(ctx, cluster, head, secret, slices.Delete(slices.Clone(doubtfulSaves), i, i+1))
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
	// A first revision that fits in its head is the usual new release. Parts that a killed run left go with the next one.
	if len(all) == 0 || len(drop) == 0 && len(keep) == 1 && keep[0].Number == 1 && keep[0].fitsInHead() {
		return nil
	}
	home, foreign := all[0].Namespace, map[string]bool{}
	for _, head := range all {
		for namespace := range head.parts {
			foreign[namespace] = true
		}
	}
	delete(foreign, home)
	// The parts in other namespaces go first, while a head still says where they are.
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

func (h *Head) fitsInHead() bool { return len(h.parts) == 1 && h.parts[h.Namespace] == 1 }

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
