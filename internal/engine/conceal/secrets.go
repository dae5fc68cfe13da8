package conceal

import (
	"crypto/sha256"
	"encoding/json"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/manifest"
)

// Secrets holds the secrets of one namespace. It never forgets one, since a pod goes on printing the value that it
// started with. It is safe for concurrent use.
type Secrets struct {
	namespace string
	all       manifest.Redactor

	mu       sync.Mutex
	byHolder map[holder]*held
	// live has the names of the Secrets that were seen in the cluster, and not only in a record.
	live map[string]bool
	// added has a digest of each set of values. Most revisions repeat those of the one before.
	added map[[sha256.Size]byte]bool
	// read has the versions of the records that need not be fetched again.
	read map[string]bool
}

// holder is whom values belong to: a Secret, or a release. A release's name stands for Helm's and for Landfall's,
// since one takes over from the other.
type holder struct {
	secret    manifest.ID
	release   ownership.Owner
	decrypted bool
}

func ofRelease(namespace, name string) holder {
	return holder{release: ownership.Owner{Namespace: namespace, Name: name}}
}

// held are one holder's values. They get into the redactor only when it is asked for, since most never are.
type held struct {
	waiting  []*unstructured.Unstructured
	redactor manifest.Redactor
}

// NewSecrets returns the secrets of a namespace, none of which are known yet.
func NewSecrets(namespace string) *Secrets {
	return &Secrets{
		namespace: namespace, all: manifest.Redactor{SpareWords: true},
		byHolder: map[holder]*held{}, live: map[string]bool{}, added: map[[sha256.Size]byte]bool{}, read: map[string]bool{},
	}
}

// AddLive learns the values of a Secret that is in the cluster. It may change the Secret, and keeps it.
func (s *Secrets) AddLive(secret *unstructured.Unstructured) {
	if secret.Object["type"] == string(corev1.SecretTypeServiceAccountToken) {
		unstructured.RemoveNestedField(secret.Object, "data", corev1.ServiceAccountNamespaceKey)
	}
	owner := ownership.Of(secret)
	s.add(secret, holder{secret: manifest.IDOf(secret)}, ofRelease(owner.Namespace, owner.Name))
	s.mu.Lock()
	defer s.mu.Unlock()
	s.live[secret.GetName()] = true
}

// HasSeen reports whether a Secret has been seen in the cluster. If not, the values that a pod has from it are unknown.
func (s *Secrets) HasSeen(name string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.live[name]
}

func (s *Secrets) add(secret *unstructured.Unstructured, holders ...holder) {
	values := []any{secret.Object["data"], secret.Object["stringData"], secret.GetAnnotations()[corev1.LastAppliedConfigAnnotation]}
	for _, h := range holders {
		values = append(values, h.secret.String(), h.release, h.decrypted)
	}
	encoded, err := json.Marshal(values)
	digest := sha256.Sum256(encoded)
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil && s.added[digest] {
		return
	}
	s.added[digest] = true
	s.all.Add(secret)
	for _, h := range holders {
		if h == (holder{}) {
			continue
		}
		if s.byHolder[h] == nil {
			s.byHolder[h] = &held{}
		}
		s.byHolder[h].waiting = append(s.byHolder[h].waiting, secret)
	}
}

func (s *Secrets) redactorsOf(h holder) []*manifest.Redactor {
	s.mu.Lock()
	defer s.mu.Unlock()
	values := s.byHolder[h]
	if values == nil {
		return nil
	}
	for _, secret := range values.waiting {
		values.redactor.Add(secret)
	}
	values.waiting = nil
	return []*manifest.Redactor{&values.redactor}
}

// Nearby returns the concealer for anything in the namespace.
func (s *Secrets) Nearby() Concealer { return Concealer{Nearby: []*manifest.Redactor{&s.all}} }

// OfRelease returns what must also be hidden in the objects of a release.
func (s *Secrets) OfRelease(release ownership.Owner) Concealer {
	h := ofRelease(release.Namespace, release.Name)
	return Concealer{Own: s.redactorsOf(h), Decrypted: s.redactorsOf(holder{release: h.release, decrypted: true})}
}

// OfSecret returns what must also be hidden in the output of a pod that uses a Secret.
func (s *Secrets) OfSecret(namespace, name string) Concealer {
	return Concealer{Own: s.redactorsOf(holder{secret: manifest.ID{Kind: kinds.Secret.Kind, Namespace: namespace, Name: name}})}
}
