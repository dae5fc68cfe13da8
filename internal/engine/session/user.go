package session

import (
	"context"
	"sync"

	"k8s.io/client-go/rest"

	"github.com/landfall-dev/landfall/internal/k8s/whoami"
	"github.com/landfall-dev/landfall/kube"
)

// knownUsers holds the name of each connection's user.
type knownUsers struct {
	mu    sync.Mutex
	names map[rest.Interface]string
}

type usersInContext struct{}

// RememberUsers returns a context in which [UserOf] asks once for each connection.
func RememberUsers(ctx context.Context) context.Context {
	return context.WithValue(ctx, usersInContext{}, &knownUsers{names: map[rest.Interface]string{}})
}

// UserOf returns the caller's name as the server knows it, or "" if the server does not say.
func UserOf(ctx context.Context, cluster *kube.Cluster) string {
	known, _ := ctx.Value(usersInContext{}).(*knownUsers)
	if known == nil {
		return whoami.Name(ctx, cluster)
	}
	known.mu.Lock()
	defer known.mu.Unlock()
	if known.names[cluster.REST()] == "" {
		known.names[cluster.REST()] = whoami.Name(ctx, cluster)
	}
	return known.names[cluster.REST()]
}
