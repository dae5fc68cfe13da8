package cli

import (
	"context"
	"fmt"
	"io"
	"time"

	"k8s.io/cli-runtime/pkg/genericclioptions"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // as in kubectl
	"k8s.io/client-go/rest"

	"github.com/landfall-dev/landfall/internal/cli/terminal"
	"github.com/landfall-dev/landfall/kube"
)

// app is what the commands share.
type app struct {
	in         io.Reader
	out, err   *terminal.Stream
	connection *genericclioptions.ConfigFlags
	// started is set once cobra has accepted the arguments and flags. Any error before that is a usage error.
	started bool
	// timeout is the command's --timeout, which bounds connecting as well. Zero means none.
	timeout time.Duration
	// quiet is the command's --quiet.
	quiet bool
}

// connect reaches the cluster that the flags and the kubeconfig name, with their namespace as the default.
func (a *app) connect(ctx context.Context) (*kube.Cluster, error) {
	return a.connectWith(ctx, a.connection)
}

func (a *app) connectWith(ctx context.Context, flags *genericclioptions.ConfigFlags) (*kube.Cluster, error) {
	config, err := flags.ToRESTConfig()
	if err != nil {
		return nil, fmt.Errorf("read kubeconfig: %w", err)
	}
	if hasNoKubeconfig(flags, config) {
		return nil, fmt.Errorf("%w: no kubeconfig names one; set KUBECONFIG or pass --kubeconfig", kube.ErrUnreachable)
	}
	namespace, _, err := flags.ToRawKubeConfigLoader().Namespace()
	if err != nil {
		return nil, fmt.Errorf("read kubeconfig: %w", err)
	}
	config.UserAgent = "landfall/" + currentVersion()
	if a.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, a.timeout, fmt.Errorf("%w within %s", kube.ErrUnreachable, a.timeout))
		defer cancel()
	}
	cluster, err := kube.ConnectContext(ctx, config)
	if err != nil {
		return nil, err
	}
	return cluster.InNamespace(namespace), nil
}

// hasNoKubeconfig reports whether client-go found no configuration at all. It would then fall back to whatever listens
// on port 8080.
func hasNoKubeconfig(flags *genericclioptions.ConfigFlags, config *rest.Config) bool {
	raw, err := flags.ToRawKubeConfigLoader().RawConfig()
	return err == nil && config.Host == "http://localhost:8080" && *flags.APIServer == "" &&
		raw.CurrentContext == "" && *flags.Context == ""
}

// namespaceFlag is the value of -n, or empty if it was not given.
func (a *app) namespaceFlag() string { return *a.connection.Namespace }
