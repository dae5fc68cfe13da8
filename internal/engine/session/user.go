package session

import (
	"context"
	"sync"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/client-go/rest"

	"github.com/landfall-dev/landfall/kube"
)

// userTime bounds the question of who the caller is. A revision is recorded without the answer, rather than held up.
const userTime = 5 * time.Second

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
	ctx, cancel := context.WithTimeout(ctx, userTime)
	defer cancel()
	known, _ := ctx.Value(usersInContext{}).(*knownUsers)
	if known == nil {
		return askUser(ctx, cluster)
	}
	known.mu.Lock()
	defer known.mu.Unlock()
	if known.names[cluster.REST()] == "" {
		known.names[cluster.REST()] = askUser(ctx, cluster)
	}
	return known.names[cluster.REST()]
}

func askUser(ctx context.Context, cluster *kube.Cluster) string {
	// A review stores nothing. As a dry run it says so, also in an audit log.
	review, err := kube.Create(ctx, cluster, &authenticationv1.SelfSubjectReview{}, kube.WriteOptions{DryRun: true})
	if err != nil {
		return ""
	}
	return review.Status.UserInfo.Username
}
