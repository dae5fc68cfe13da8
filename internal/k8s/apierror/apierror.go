// Package apierror tells apart the API server's errors in ways that its status codes alone do not.
package apierror

import (
	"errors"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/kube"
)

// The server has no code for "immutable", only these words. They are matched at the end of a message or at the start
// of a refusal, where no value from the file can stand.
var immutableWords = regexp.MustCompile(`(?i)(immutable( when .immutable. is set| after creation)?|cannot change roleRef|` +
	`may not change once set|(may not|cannot|can not) be changed( in an update| once set)?)\.?$|` +
	`^Forbidden: (updates to .* are forbidden|pod updates may not change fields|spec is immutable after creation)`)

// IsImmutable reports whether a cause is a change to a field that cannot change.
func IsImmutable(cause metav1.StatusCause) bool { return immutableWords.MatchString(cause.Message) }

// IsAboutTheObject reports whether validation or admission rejected the object.
// It is false if the caller lacks a permission, or if the cluster is not working.
func IsAboutTheObject(err error) bool {
	message := err.Error()
	switch {
	case errors.Is(err, kube.ErrInvalid), strings.Contains(message, "denied the request"):
		return true
	case apierrors.IsForbidden(err):
		return !strings.Contains(message, `User "`) && !strings.Contains(message, "attempting to grant RBAC permissions")
	default:
		return apierrors.IsNotFound(err)
	}
}

// IsKindUnserved reports whether discovery lacks a kind, or the aggregated API that serves it does not answer.
func IsKindUnserved(err error) bool {
	return errors.Is(err, kube.ErrUnknownKind) || errors.Is(err, kube.ErrBrokenAPI)
}

// IsVersionUnserved tells the 404 for a path that the server does not have from the 404 for a missing object.
func IsVersionUnserved(err error) bool {
	return apierrors.IsNotFound(err) && strings.Contains(err.Error(), "could not find the requested resource")
}

// IsRefusal reports whether the cluster was reached, and would not or could not answer this one request.
func IsRefusal(err error) bool {
	var status apierrors.APIStatus
	return IsKindUnserved(err) || errors.As(err, &status) && !errors.Is(err, kube.ErrUnreachable)
}

// IsWebhookDown reports whether the server could not reach an admission webhook.
func IsWebhookDown(err error) bool {
	return apierrors.IsInternalError(err) && strings.Contains(err.Error(), "failed calling webhook")
}

// Causes returns the fields that validation rejected.
func Causes(err error) []metav1.StatusCause {
	var status apierrors.APIStatus
	if apierrors.IsInvalid(err) && errors.As(err, &status) && status.Status().Details != nil {
		return status.Status().Details.Causes
	}
	return nil
}

// Message returns the server's own words, without the request that package kube puts before them.
func Message(err error) string {
	var request *kube.Error
	if errors.As(err, &request) {
		err = request.Err
	}
	return strings.TrimPrefix(err.Error(), "Internal error occurred: ")
}
