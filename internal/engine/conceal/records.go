package conceal

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/landfall-dev/landfall/helm"
	"github.com/landfall-dev/landfall/internal/base/valuecount"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/k8s/helmvalues"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/kube"
)

const (
	parallelRecords = 4
	// mostValues keeps a crafted record from exhausting memory. No Secret that a cluster accepts has as many.
	mostValues = 250_000
)

// store is a place where revisions are recorded.
type store struct {
	kind schema.GroupKind
	// driver is empty for Landfall's.
	driver helm.Driver
}

var stores = []store{{kinds.Secret, ""}, {kinds.Secret, helm.Secrets}, {kinds.ConfigMap, helm.ConfigMaps}}

// selector matches the records of a release, or with no name those of all.
func (st store) selector(release string) kube.Selector {
	switch {
	case st.driver == "" && release == "":
		return kube.Selector{Labels: record.AllHeads}
	case st.driver == "":
		return kube.Selector{Labels: record.Selector(release)}
	case release == "":
		return kube.Selector{Labels: "owner=helm"}
	}
	return kube.Selector{Labels: "owner=helm,name=" + release}
}

// addRecords fetches the records that it has not read yet. It passes over one that is gone, damaged or forbidden.
func (s *Secrets) addRecords(ctx context.Context, cluster *kube.Cluster, st store, records []*metav1.PartialObjectMetadata) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelRecords)
	add := s.addHelmRecord
	if st.driver == "" {
		add = s.addLandfallRecord
	}
	for _, stored := range records {
		version := string(stored.UID) + " " + stored.ResourceVersion
		s.mu.Lock()
		isRead := s.read[version]
		s.mu.Unlock()
		if isRead {
			continue
		}
		group.Go(func() error {
			if err := add(ctx, cluster, st, &stored.ObjectMeta); err != nil && !isUnreadable(err) {
				return err
			}
			s.mu.Lock()
			defer s.mu.Unlock()
			s.read[version] = true
			return nil
		})
	}
	return group.Wait()
}

func isUnreadable(err error) bool {
	causes := []error{helm.ErrDamaged, record.ErrDamaged, record.ErrNewer, kube.ErrNotFound, kube.ErrForbidden}
	return slices.ContainsFunc(causes, func(cause error) bool { return errors.Is(err, cause) })
}

func (s *Secrets) addHelmRecord(ctx context.Context, cluster *kube.Cluster, st store, meta *metav1.ObjectMeta) error {
	head := helm.Head{Name: meta.Labels["name"], Namespace: meta.Namespace, Driver: st.driver}
	head.Revision, _ = strconv.Atoi(meta.Name[strings.LastIndexByte(meta.Name, 'v')+1:]) // If it is no record, none is found.
	revision, err := helm.Load(ctx, cluster, head)
	if err != nil {
		return err
	}
	// Helm marks the objects with the target namespace, and a page knows the release by that of its records.
	release := []holder{ofRelease(head.Namespace, head.Name)}
	if revision.TargetNamespace != head.Namespace {
		release = append(release, ofRelease(revision.TargetNamespace, head.Name))
	}
	objects, _ := revision.Objects() // The documents that can be read are all that can be known.
	hooks, _ := revision.HookObjects()
	for _, object := range slices.Concat(objects, hooks) {
		if id := object.ID(); id.GroupKind() == kinds.Secret {
			id.Namespace = cmp.Or(id.Namespace, revision.TargetNamespace)
			s.add(object.Unstructured, append(slices.Clip(release), holder{secret: id})...)
		}
	}
	s.add(helmvalues.Credentials(revision.Values()), release...)
	return nil
}

func (s *Secrets) addLandfallRecord(ctx context.Context, cluster *kube.Cluster, _ store, meta *metav1.ObjectMeta) error {
	head := record.WatchedHead(meta)
	revision, err := record.LoadWithValues(ctx, cluster, head)
	if errors.Is(err, kube.ErrForbidden) {
		revision, err = record.Load(ctx, cluster, head)
	}
	if err != nil {
		return err
	}
	release := ofRelease(head.Namespace, head.Release)
	for _, entry := range slices.Concat(revision.Objects, revision.Leftovers, revision.Hooks, revision.Unserved) {
		if entry.ID.GroupKind() == kinds.Secret {
			s.add(secretIn(entry.Manifest), release, holder{secret: entry.ID})
			s.add(secretIn(entry.Before), release, holder{secret: entry.ID})
		}
	}
	s.add(helmvalues.Credentials(decode(revision.Values)), release)
	s.add(helmvalues.Decrypted(revision.Concealed()), holder{release: release.release, decrypted: true})
	return nil
}

func secretIn(stored json.RawMessage) *unstructured.Unstructured {
	secret := &unstructured.Unstructured{Object: decode(stored)}
	secret.SetGroupVersionKind(kinds.Secret.WithVersion("v1"))
	return secret
}

// decode returns nil for a document that is absent, damaged or too large.
func decode(stored json.RawMessage) (fields map[string]any) {
	if valuecount.JSON(stored) > mostValues || utiljson.Unmarshal(stored, &fields) != nil {
		return nil
	}
	return fields
}
