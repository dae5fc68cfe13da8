package agent

import (
	"context"
	"crypto/rand"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/internal/agent/job"
	"github.com/landfall-dev/landfall/kube"
)

// keys never leave the agent's own cluster.
type keys struct {
	// seal is for stored jobs, and digest for the feed's digests of Secret values.
	seal, digest []byte
}

func newKeys() keys {
	both := make([]byte, 2*job.KeySize)
	_, _ = rand.Read(both) // it never fails
	return keys{both[:job.KeySize], both[job.KeySize:]}
}

func (a *Agent) loadKeys(ctx context.Context) (keys, error) {
	data, err := a.sharedSecret(ctx, a.ownName(), func() (map[string][]byte, error) {
		fresh := newKeys()
		return map[string][]byte{"seal": fresh.seal, "digest": fresh.digest}, nil
	})
	if err != nil {
		return keys{}, err
	}
	if len(data["seal"]) < job.KeySize || len(data["digest"]) < job.KeySize {
		return keys{}, fmt.Errorf("the Secret %s/%s must have the keys seal and digest, of %d bytes each",
			a.cluster.Namespace(), a.ownName(), job.KeySize)
	}
	return keys{data["seal"], data["digest"]}, nil
}

// sharedSecret returns the data of a Secret that all replicas share. The first replica to ask generates and creates it.
func (a *Agent) sharedSecret(ctx context.Context, name string, generate func() (map[string][]byte, error)) (map[string][]byte, error) {
	secret, err := kube.Get[corev1.Secret](ctx, a.cluster, "", name)
	if apierrors.IsNotFound(err) {
		fresh := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}}
		fresh.Data, err = generate()
		if err != nil {
			return nil, err
		}
		secret, err = kube.Create(ctx, a.cluster, fresh, kube.WriteOptions{})
		if apierrors.IsAlreadyExists(err) {
			secret, err = kube.Get[corev1.Secret](ctx, a.cluster, "", name)
		} else if err == nil {
			a.options.Log.Info("created a Secret for the agent's keys", "namespace", a.cluster.Namespace(), "name", name)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("the agent keeps its keys in the namespace %s (see -n): %w", a.cluster.Namespace(), err)
	}
	return secret.Data, nil
}
