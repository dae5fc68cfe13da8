package cli

import (
	"context"
	"fmt"

	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/kube"
)

// connectTo reaches a context of the kubeconfig, or with an empty name the cluster that connect does. The default
// namespace is that of -n, or else the context's own. It is safe for concurrent use.
func (a *app) connectTo(ctx context.Context, name string) (*kube.Cluster, error) {
	if name == "" {
		return a.connect(ctx)
	}
	if err := a.checkContexts(name); err != nil {
		return nil, err
	}
	return a.connectWith(ctx, withContext(a.connection, name))
}

// connectToEarlier is connectTo for the gate of a deploy. There --context chooses where to deploy, and so says nothing
// against the contexts that the earlier environment names.
func (a *app) connectToEarlier(ctx context.Context, name string) (*kube.Cluster, error) {
	if name == "" || *a.connection.APIServer != "" || *a.connection.ClusterName != "" {
		return a.connectTo(ctx, name)
	}
	return a.connectWith(ctx, withContext(a.connection, name))
}

// checkContexts refuses a flag that chooses a cluster, if contexts are named as well. To obey the flag would send every
// context to one cluster, and to ignore it would reach a cluster that the user meant to avoid.
func (a *app) checkContexts(names ...string) error {
	flags := a.connection
	for _, name := range names {
		var flag string
		switch {
		case name == "":
			continue
		case *flags.APIServer != "":
			flag = "--server"
		case *flags.ClusterName != "":
			flag = "--cluster"
		case *flags.Context != "" && *flags.Context != name:
			flag = "--context " + *flags.Context
		default:
			continue
		}
		const format = "%s chooses one cluster, but this command must reach context %q; leave the flag out"
		return op.NewError(op.Invalid, fmt.Sprintf(format, flag, name))
	}
	return nil
}

// withContext copies field by field, since the flags also hold the configuration that they have loaded.
func withContext(from *genericclioptions.ConfigFlags, name string) *genericclioptions.ConfigFlags {
	to := genericclioptions.NewConfigFlags(true)
	to.Context, to.KubeConfig, to.Namespace, to.CacheDir = &name, from.KubeConfig, from.Namespace, from.CacheDir
	to.AuthInfoName, to.BearerToken, to.CertFile, to.KeyFile = from.AuthInfoName, from.BearerToken, from.CertFile, from.KeyFile
	to.Impersonate, to.ImpersonateUID = from.Impersonate, from.ImpersonateUID
	to.ImpersonateGroup, to.ImpersonateUserExtra = from.ImpersonateGroup, from.ImpersonateUserExtra
	to.TLSServerName, to.Insecure, to.CAFile, to.ProxyURL = from.TLSServerName, from.Insecure, from.CAFile, from.ProxyURL
	to.Timeout, to.DisableCompression = from.Timeout, from.DisableCompression
	return to
}
