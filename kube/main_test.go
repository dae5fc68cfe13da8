package kube_test

import (
	"testing"

	"k8s.io/client-go/rest"

	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

func connect(t *testing.T, config *rest.Config, namespace string) *kube.Cluster {
	t.Helper()
	cluster := sandboxtest.Must(kube.Connect(config))(t)
	t.Cleanup(cluster.Close)
	return cluster.InNamespace(namespace)
}

// inOwnNamespace connects as the administrator, with a new namespace as the default.
func inOwnNamespace(t *testing.T) (*sandboxtest.Cluster, *kube.Cluster) {
	t.Helper()
	sandbox := sandboxtest.Shared(t)
	return sandbox, connect(t, sandbox.Config(), sandbox.Namespace(t))
}
