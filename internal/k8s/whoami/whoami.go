// Package whoami asks the API server who the caller is.
package whoami

import (
	"context"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"

	"github.com/landfall-dev/landfall/kube"
)

// patience bounds the question. A change is recorded without the answer, rather than held up.
const patience = 5 * time.Second

// Name returns the caller's name as the server knows it, or "" if the server does not say.
func Name(ctx context.Context, cluster *kube.Cluster) string {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	// A review stores nothing. As a dry run it says so, also in an audit log.
	review, err := kube.Create(ctx, cluster, &authenticationv1.SelfSubjectReview{}, kube.WriteOptions{DryRun: true})
	if err != nil {
		return ""
	}
	return review.Status.UserInfo.Username
}
