package conceal

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/kube"
)

// WithoutRecords is the field selector for the Secrets that are no release records, which far outweigh the others.
const WithoutRecords = "type!=helm.sh/release.v1,type!=" + record.SecretType

// ReadLive learns the values of the namespace's Secrets, with one list.
func (s *Secrets) ReadLive(ctx context.Context, cluster *kube.Cluster) error {
	resource, err := cluster.Resource(ctx, kinds.Secret.WithVersion("v1"))
	if err != nil {
		return err
	}
	secrets, err := kube.List[unstructured.Unstructured](ctx, resource, s.namespace, kube.Selector{Fields: WithoutRecords})
	for _, secret := range secrets {
		s.AddLive(secret)
	}
	return err
}

// ReadRecords learns the secrets in the kept revisions of a release, or with no name in those of every release in
// the namespace. It passes over records that the user may not read.
func (s *Secrets) ReadRecords(ctx context.Context, cluster *kube.Cluster, release string) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, st := range stores {
		group.Go(func() error {
			resource, err := cluster.Resource(ctx, st.kind.WithVersion("v1"))
			if err != nil {
				return err
			}
			records, err := kube.List[metav1.PartialObjectMetadata](ctx, resource, s.namespace, st.selector(release))
			if err != nil {
				return unlessForbidden(err)
			}
			return s.addRecords(ctx, cluster, st, records)
		})
	}
	return group.Wait()
}

func unlessForbidden(err error) error {
	if errors.Is(err, kube.ErrForbidden) {
		return nil
	}
	return err
}

// Watch learns the namespace's Secrets and records, and then each change to them. It calls learnt once all that the
// user may read is known, and again after each change. blind says that the user may not watch the Secrets.
// Watch returns when the context ends, or with an error if something cannot be read for another reason.
func (s *Secrets) Watch(ctx context.Context, cluster *kube.Cluster, learnt func(blind bool)) error {
	var (
		group, watching = errgroup.WithContext(ctx)
		unlisted        atomic.Int32
		blind           atomic.Bool
	)
	unlisted.Store(int32(len(stores)) + 1)
	start := func(watch func(upToDate func()) error) {
		listed := sync.OnceFunc(func() { unlisted.Add(-1) })
		upToDate := func() {
			listed()
			if unlisted.Load() == 0 {
				learnt(blind.Load())
			}
		}
		group.Go(func() error {
			if err := watch(upToDate); !errors.Is(err, kube.ErrForbidden) {
				return err
			}
			upToDate()
			return nil
		})
	}
	start(func(upToDate func()) error {
		err := s.watchLive(watching, cluster, upToDate)
		blind.Store(errors.Is(err, kube.ErrForbidden))
		return err
	})
	for _, st := range stores {
		start(func(upToDate func()) error { return s.watchRecords(watching, cluster, st, upToDate) })
	}
	return group.Wait()
}

func (s *Secrets) watchLive(ctx context.Context, cluster *kube.Cluster, upToDate func()) error {
	options := kube.WatchOptions{Namespace: s.namespace, Selector: kube.Selector{Fields: WithoutRecords}}
	return watchBatches(ctx, cluster, kinds.Secret, options, func(secrets []*unstructured.Unstructured) error {
		for _, secret := range secrets {
			s.AddLive(secret)
		}
		upToDate()
		return nil
	})
}

func (s *Secrets) watchRecords(ctx context.Context, cluster *kube.Cluster, st store, upToDate func()) error {
	options := kube.WatchOptions{Namespace: s.namespace, Selector: st.selector(""), MetadataOnly: true}
	return watchBatches(ctx, cluster, st.kind, options, func(records []*metav1.PartialObjectMetadata) error {
		if err := s.addRecords(ctx, cluster, st, records); err != nil {
			return err
		}
		upToDate()
		return nil
	})
}

// watchBatches calls learn with each whole list, and then with each object that is added or changed. It fails if the
// first list does, and rides out later interruptions.
func watchBatches[T any](
	ctx context.Context, cluster *kube.Cluster, kind schema.GroupKind, options kube.WatchOptions, learn func([]*T) error,
) error {
	resource, err := cluster.Resource(ctx, kind.WithVersion("v1"))
	if err != nil {
		return err
	}
	var batch []*T
	listed := false
	return resource.Watch(ctx, options, func(event kube.WatchEvent) error {
		switch event.Type {
		case kube.Listed, kube.Added, kube.Modified:
			object := new(T)
			if json.Unmarshal(event.Object, object) != nil {
				return errors.New("a " + kind.Kind + " cannot be decoded") // the decoder's error quotes it
			}
			batch = append(batch, object)
			if event.Type == kube.Listed {
				return nil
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
		complete := batch
		batch = nil
		return learn(complete)
	})
}
