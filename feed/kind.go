package feed

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/kube"
)

// kind is what a watch's Kind turned out to mean. It is stored, since a name means nothing once its CRD is gone.
type kind struct {
	Group   string `json:"group"`
	Version string `json:"version"`
	Kind    string `json:"kind"`
	Plural  string `json:"plural"`
}

func (k kind) groupKind() schema.GroupKind { return schema.GroupKind{Group: k.Group, Kind: k.Kind} }

// prefix returns the start of a key in the store. The keys are WATCH/kind/NAME/, WATCH/awaited/NAME/,
// WATCH/position/GROUP/KIND/NAMESPACE and WATCH/object/GROUP/KIND/NAMESPACE/NAME.
func (w *watch) prefix(table string, steps ...string) string {
	return url.PathEscape(w.Name) + "/" + table + "/" + strings.Join(steps, "/") + "/"
}

// follow runs one tracker for each namespace, until one of them fails.
func (w *watch) follow(ctx context.Context, resource *kube.Resource) error {
	k := kind{Group: resource.Group, Version: resource.Version, Kind: resource.Kind, Plural: resource.Plural}
	namespaces := w.Namespaces
	if len(namespaces) == 0 || !resource.Namespaced {
		namespaces = []string{""}
	}
	scope := hash(k.Version, strings.Join(namespaces, ","), w.Selector.Labels, w.Selector.Fields, w.Prefix, w.About)
	positions, err := w.positions(ctx, k, scope)
	if err != nil {
		return err
	}
	rest, err := w.newTracker(ctx, k, positions)
	if err != nil {
		return err
	}
	var trackers []*tracker
	for _, namespace := range namespaces {
		t := rest.split(namespace)
		t.resource = resource
		t.position = position{Scope: scope, Since: w.since}
		if saved, ok := positions[namespace]; ok {
			t.position = saved
		}
		trackers = append(trackers, t)
	}
	// What remains lies in namespaces that are no longer watched.
	if err := rest.dropAll(ctx, true); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, t := range trackers {
		group.Go(func() error { return t.run(ctx) })
	}
	return group.Wait()
}

// positions loads a kind's positions by namespace, and makes those of another scope start with a list.
func (w *watch) positions(ctx context.Context, k kind, scope string) (map[string]position, error) {
	prefix := w.prefix("position", k.Group, k.Kind)
	stored, err := w.load(ctx, prefix)
	if err != nil {
		return nil, err
	}
	positions := map[string]position{}
	writes := map[string][]byte{w.prefix("kind", w.Kind): encodeJSON(k)}
	for key, value := range stored {
		var p position
		if err := decodeJSON(value, &p); err != nil {
			return nil, stopError{err}
		}
		if p.Scope != scope {
			p = position{Scope: scope, Lists: p.Lists, Since: p.Since}
			writes[key] = encodeJSON(p)
		}
		positions[strings.TrimPrefix(key, prefix)] = p
	}
	return positions, w.commit(ctx, nil, writes)
}

// reportUninstalledKind reports a Delete for each object whose CRD has been removed. Discovery alone is no proof of
// that, because a server that is starting lists few kinds, so the CRD itself must be seen to be gone. A caller who may
// not read CRDs learns of the deletions only if the kind returns.
func (w *watch) reportUninstalledKind(ctx context.Context) error {
	key := w.prefix("kind", w.Kind)
	stored, err := w.load(ctx, key)
	if err != nil || stored[key] == nil {
		return err
	}
	var k kind
	if err := decodeJSON(stored[key], &k); err != nil {
		return stopError{err}
	}
	if !w.isUninstalled(ctx, k) {
		return nil
	}
	positions, err := w.positions(ctx, k, "")
	if err != nil {
		return err
	}
	all, err := w.newTracker(ctx, k, positions)
	if err == nil {
		err = all.dropAll(ctx, false)
	}
	if err != nil {
		return err
	}
	return w.commit(ctx, nil, map[string][]byte{key: nil})
}

func (w *watch) isUninstalled(ctx context.Context, k kind) bool {
	if _, err := w.cluster.Resource(ctx, k.groupKind().WithVersion("")); !errors.Is(err, kube.ErrUnknownKind) {
		return false
	}
	crds, err := w.cluster.ResourceNamed(ctx, "customresourcedefinitions.apiextensions.k8s.io")
	if err == nil {
		_, err = kube.Get[metav1.PartialObjectMetadata](ctx, crds, "", k.Plural+"."+k.Group)
	}
	return errors.Is(err, kube.ErrNotFound)
}

// dropAll reports a Delete for every object that the tracker holds.
func (t *tracker) dropAll(ctx context.Context, leftFilter bool) error {
	for _, name := range slices.Sorted(maps.Keys(t.objects)) {
		if err := t.inferDelete(ctx, name, leftFilter); err != nil {
			return err
		}
	}
	return nil
}

func hash(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(sum[:16])
}
