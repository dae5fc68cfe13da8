package job

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/kube"
)

// tickets lists the open jobs in the agent's own cluster. A seal shows that a job was once accepted, but whoever
// runs the NATS servers could put a finished job back as it was. A job runs only while its ticket is on this list.
// An agent with an embedded journal needs no list: with a nil one, every job counts as open.
type tickets struct {
	cluster *kube.Cluster
	name    string
}

func openTickets(ctx context.Context, cluster *kube.Cluster, name string) (*tickets, error) {
	t := &tickets{cluster, name}
	return t, t.create(ctx)
}

func (t *tickets) create(ctx context.Context) error {
	_, err := kube.Create(ctx, t.cluster, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: t.name}}, kube.WriteOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("keep the list of open jobs: %w", err)
	}
	return nil
}

func (t *tickets) issue(ctx context.Context, ticket string) error {
	return t.set(ctx, ticket, new(time.Now().UTC().Format(time.RFC3339)))
}

func (t *tickets) void(ctx context.Context, ticket string) error { return t.set(ctx, ticket, nil) }

func (t *tickets) set(ctx context.Context, ticket string, value *string) error {
	if t == nil {
		return nil
	}
	patch, _ := json.Marshal(map[string]map[string]*string{"data": {ticket: value}}) // strings always encode
	for {
		_, err := kube.Patch[corev1.ConfigMap](ctx, t.cluster, "", t.name, types.MergePatchType, patch, kube.WriteOptions{})
		if apierrors.IsNotFound(err) {
			err = t.create(ctx)
			if err == nil {
				continue
			}
		}
		if err != nil {
			// The cause is not wrapped: that the agent is forbidden says nothing about the submitter's rights.
			return fmt.Errorf("keep the list of open jobs: %v", err)
		}
		return nil
	}
}

func (t *tickets) all(ctx context.Context) (map[string]string, error) {
	if t == nil {
		return nil, nil
	}
	list, err := kube.Get[corev1.ConfigMap](ctx, t.cluster, "", t.name)
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("read the list of open jobs: %w", err)
	}
	return list.Data, nil
}

func (t *tickets) isOpen(ctx context.Context, ticket string) (bool, error) {
	open, err := t.all(ctx)
	return t == nil || open[ticket] != "", err
}
