package kube

import (
	"context"
	"fmt"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/transport"
)

// Cluster is a connection to one API server, as one user. It is safe for concurrent use.
type Cluster struct {
	config    *rest.Config
	http      *http.Client
	rest      *rest.RESTClient
	namespace string
	catalog   *catalog
	clock     *serverClock
	sockets   *sockets
}

// Connect is [ConnectContext] without a context. An unreachable cluster is still an error within seconds.
func Connect(config *rest.Config) (*Cluster, error) {
	return ConnectContext(context.Background(), config)
}

// ConnectContext connects and reads which kinds the cluster serves. The context covers only this call.
func ConnectContext(ctx context.Context, config *rest.Config) (*Cluster, error) {
	c := &Cluster{config: rest.CopyConfig(config), namespace: "default", clock: &serverClock{}, sockets: &sockets{}}
	tuned := c.tune(config)
	var err error
	c.http, err = rest.HTTPClientFor(tuned)
	if err != nil {
		return nil, fmt.Errorf("connect to %s: %w", config.Host, err)
	}
	if config.ExecProvider != nil {
		c.http.Transport = abandonable{c.http.Transport}
	}
	c.rest, err = restClient(config, c.http)
	if err != nil {
		return nil, err
	}
	c.catalog, err = newCatalog(tuned, c.http)
	if err != nil {
		return nil, fmt.Errorf("connect to %s: %w", config.Host, err)
	}
	if err := c.retry(ctx, firstContact, c.catalog.refresh); err != nil {
		c.Close()
		if apierrors.IsUnauthorized(err) || apierrors.IsForbidden(err) {
			err = fmt.Errorf("%w: %w", ErrForbidden, err)
		}
		return nil, fmt.Errorf("connect to %s: %w", config.Host, err)
	}
	return c, nil
}

// ConnectKubeconfig connects to the current context of the kubeconfig at path. With an empty path it looks where
// kubectl does ($KUBECONFIG, then ~/.kube/config), and then uses the pod's own credentials.
func ConnectKubeconfig(ctx context.Context, path string) (*Cluster, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = path
	return connectLoaded(ctx, clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{}))
}

// ConnectKubeconfigBytes connects to the current context of a kubeconfig held in memory.
func ConnectKubeconfigBytes(ctx context.Context, kubeconfig []byte) (*Cluster, error) {
	loader, err := clientcmd.NewClientConfigFromBytes(kubeconfig)
	if err != nil {
		return nil, fmt.Errorf("read kubeconfig: %w", err)
	}
	return connectLoaded(ctx, loader)
}

func connectLoaded(ctx context.Context, loader clientcmd.ClientConfig) (*Cluster, error) {
	config, err := loader.ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("read kubeconfig: %w", err)
	}
	namespace, _, err := loader.Namespace()
	if err != nil {
		return nil, fmt.Errorf("read kubeconfig: %w", err)
	}
	c, err := ConnectContext(ctx, config)
	if err != nil {
		return nil, err
	}
	return c.InNamespace(namespace), nil
}

func restClient(config *rest.Config, client *http.Client) (*rest.RESTClient, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.RateLimiter = -1, nil
	config.ContentConfig = rest.ContentConfig{NegotiatedSerializer: scheme.Codecs.WithoutConversion()}
	config.WarningHandlerWithContext = rest.NoWarnings{}
	restClient, err := rest.UnversionedRESTClientForConfigAndClient(config, client)
	if err != nil {
		return nil, fmt.Errorf("connect to %s: %w", config.Host, err)
	}
	return restClient, nil
}

// Namespace is where objects go that name none: the kubeconfig context's, or "default".
func (c *Cluster) Namespace() string { return c.namespace }

// InNamespace returns a view of the same connection with another default namespace.
func (c *Cluster) InNamespace(namespace string) *Cluster {
	view := *c
	if namespace != "" {
		view.namespace = namespace
	}
	return &view
}

// Impersonate returns a view of the same connection that acts as another user.
func (c *Cluster) Impersonate(user rest.ImpersonationConfig) (*Cluster, error) {
	if user.UserName == "" {
		return nil, fmt.Errorf("impersonate: %w: no user name", ErrInvalid)
	}
	view := *c
	view.config = rest.CopyConfig(c.config)
	view.config.Impersonate = user
	view.http = &http.Client{Transport: transport.NewImpersonatingRoundTripper(transport.ImpersonationConfig(user), c.http.Transport)}
	var err error
	view.rest, err = restClient(view.config, view.http)
	if err != nil {
		return nil, err
	}
	return &view, nil
}

// Config returns a copy of the configuration, for clients that need a connection of their own.
func (c *Cluster) Config() *rest.Config { return rest.CopyConfig(c.config) }

// REST returns a client on this connection, for requests that the generic calls do not cover.
// Give it absolute paths, such as those of [Resource.Path].
func (c *Cluster) REST() rest.Interface { return c.rest }

// Now is the time by the API server's clock, to within a few seconds. Compare the cluster's timestamps with it.
func (c *Cluster) Now() time.Time { return c.clock.now() }

// Close closes the idle connections of the cluster and of all its views.
func (c *Cluster) Close() {
	c.sockets.closeIdle()
	utilnet.CloseIdleConnectionsFor(c.http.Transport)
}
