package kube

import (
	"errors"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/landfall-dev/landfall/manifest"
)

// Errors to test for with errors.Is. The predicates of k8s.io/apimachinery/pkg/api/errors work as well.
var (
	ErrUnreachable = errors.New("the cluster cannot be reached")
	ErrUnknownKind = errors.New("the cluster has no such kind")
	// ErrBrokenAPI is a kind that may be there, behind an aggregated API that does not answer.
	ErrBrokenAPI = errors.New("its aggregated API does not answer")
	ErrNotFound  = errors.New("not found")
	ErrForbidden = errors.New("forbidden")
	// ErrInvalid is a request that the server or this library refuses as it stands.
	ErrInvalid = errors.New("invalid request")
)

// Error is a failed request. It wraps the API server's own error, or the connection's.
type Error struct {
	Verb   string
	Object manifest.ID // without a name for a list or a watch
	Err    error
}

func (e *Error) Error() string {
	return e.Verb + " " + strings.TrimSuffix(e.Object.Short(), "/") + ": " + e.Err.Error()
}

func (e *Error) Unwrap() error { return e.Err }

// Is matches the errors of this package against the server's answer.
func (e *Error) Is(target error) bool {
	switch target {
	case ErrNotFound:
		return apierrors.IsNotFound(e.Err)
	case ErrForbidden:
		return apierrors.IsForbidden(e.Err) || apierrors.IsUnauthorized(e.Err)
	case ErrInvalid:
		return apierrors.IsInvalid(e.Err) || apierrors.IsBadRequest(e.Err) ||
			apierrors.IsRequestEntityTooLargeError(e.Err) || breaksSchema(e.Err)
	}
	return false
}

// breaksSchema recognises an object that does not fit its schema, which server-side apply reports as a 500.
func breaksSchema(err error) bool {
	return err != nil && strings.Contains(err.Error(), "failed to create typed patch object")
}

// isUIDMismatch goes by the message, because the server has no reason code for a failed UID precondition.
func isUIDMismatch(err error) bool {
	return strings.Contains(err.Error(), "UID in precondition") || strings.Contains(err.Error(), "UID in the precondition")
}
