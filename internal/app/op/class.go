package op

import (
	"context"
	"errors"
	"slices"

	"github.com/landfall-dev/landfall/internal/engine"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/release"
)

// Class is the kind of an error. Exit codes and HTTP statuses follow from it, and its text is the "reason" that the
// agent's API sends and stores.
type Class string

// The classes of the library's errors.
const (
	Unreachable Class = "unreachable"
	Forbidden   Class = "forbidden"
	Invalid     Class = "invalid"
	Timeout     Class = "timeout"
	NotFound    Class = "notFound"
	Locked      Class = "locked"
	// PlanChanged is the class of a rollback that would no longer do what was confirmed.
	PlanChanged Class = "planChanged"
	// Other is the class of an error that is in no other class.
	Other Class = "error"
)

// The classes that only the agent's errors have. The agent makes those errors with [NewError].
const (
	Unauthenticated Class = "unauthenticated"
	TooManyRequests Class = "tooManyRequests"
	Cancelled       Class = "cancelled"
	Refused         Class = "refused"
	QueueFull       Class = "queueFull"
	TooLarge        Class = "tooLarge"
	KeyReused       Class = "keyReused"
)

// precedence decides for an error that wraps errors of several classes: the first one wins.
var precedence = []Class{
	Unauthenticated, TooManyRequests, Cancelled, Refused, QueueFull, TooLarge, KeyReused,
	Unreachable, Forbidden, Invalid, Timeout, NotFound, Locked, PlanChanged,
}

// libraryErrors lists the library's errors by class.
var libraryErrors = map[Class][]error{
	Unreachable: {kube.ErrUnreachable},
	Forbidden:   {kube.ErrForbidden},
	Invalid:     {kube.ErrInvalid, kube.ErrUnknownKind},
	Timeout:     {context.DeadlineExceeded},
	NotFound:    {kube.ErrNotFound, release.ErrNotFound},
	Locked:      {release.ErrLocked, release.ErrLockLost},
	PlanChanged: {engine.ErrPlanChanged},
}

// ClassOf returns the class of an error. For nil it is Other.
func ClassOf(err error) Class {
	for _, class := range precedence {
		if class.Matches(err) {
			return class
		}
	}
	return Other
}

// Matches reports whether err wraps an error of this class, even if another class takes precedence.
func (c Class) Matches(err error) bool {
	if _, isInputError := errors.AsType[*manifest.Error](err); isInputError && c == Invalid {
		return true
	}
	wraps := func(target error) bool { return errors.Is(err, target) }
	return wraps(anyOf(c)) || slices.ContainsFunc(libraryErrors[c], wraps)
}

// LibraryError returns the library's error that stands for the class, or nil if the library has none.
func (c Class) LibraryError() error {
	if known := libraryErrors[c]; len(known) > 0 {
		return known[0]
	}
	return nil
}

// NewError is errors.New for an error that has a class.
func NewError(class Class, message string) error { return &classError{class, message} }

type classError struct {
	class   Class
	message string
}

func (e *classError) Error() string        { return e.message }
func (e *classError) Is(target error) bool { return target == anyOf(e.class) }

// anyOf is a target for errors.Is that matches every error that NewError made with the class.
type anyOf Class

func (c anyOf) Error() string { return string(c) }
