package sandbox

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/landfall-dev/landfall/test/env/toolbox"
)

// programs holds the paths of the cluster's programs. They are installed before the cluster is cut off from the network.
type programs struct {
	Kubernetes string // a directory
	Etcd       string
	Kwok       string
	KwokStages []string

	// The rest are empty without a kubelet.
	Runtime   string // a directory of unpacked packages
	Netfilter string // the same
	CoreDNS   string
	TestApp   string
}

func findPrograms(ctx context.Context, version string, kubelet bool) (programs, error) {
	var p programs
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		p.Kubernetes, err = toolbox.Kubernetes(ctx, version)
		return err
	})
	group.Go(func() (err error) {
		p.Etcd, err = toolbox.Path(ctx, "etcd")
		return err
	})
	group.Go(func() (err error) {
		p.Kwok, err = toolbox.Path(ctx, "kwok")
		if err == nil {
			p.KwokStages, err = toolbox.KwokStages(ctx)
		}
		return err
	})
	if kubelet {
		group.Go(func() (err error) {
			p.Runtime, err = toolbox.Runtime(ctx)
			return err
		})
		group.Go(func() (err error) {
			p.Netfilter, err = toolbox.Netfilter(ctx)
			return err
		})
		group.Go(func() (err error) {
			p.CoreDNS, err = toolbox.Path(ctx, "coredns")
			return err
		})
		group.Go(func() (err error) {
			p.TestApp, err = toolbox.Path(ctx, "testapp")
			return err
		})
	}
	err := group.Wait()
	return p, err
}
