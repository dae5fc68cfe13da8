package sandbox

import (
	"context"
	"errors"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

// Push stores an image in the cluster's registry under a name such as team/app:v1, and returns the name for pods.
func (c *Cluster) Push(ctx context.Context, tag string, image v1.Image) (string, error) {
	if !c.HasKubelet() {
		return "", errors.New("a cluster without a real kubelet has no registry")
	}
	reference := c.Registry() + "/" + tag
	return reference, push(ctx, reference, image)
}

func push(ctx context.Context, reference string, image v1.Image) error {
	tag, err := name.NewTag(reference, name.Insecure)
	if err != nil {
		return err
	}
	return remote.Write(tag, image, remote.WithContext(ctx))
}
