package job

import (
	"errors"

	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/manifest"
)

// Errors to test for with errors.Is.
var (
	// ErrNoSuchJob is also the answer about another submitter's job.
	ErrNoSuchJob = op.NewError(op.NotFound, "there is no such job")
	ErrQueueFull = op.NewError(op.QueueFull, "the queue is full")
	ErrTooLarge  = op.NewError(op.TooLarge, "the job is too large")
	ErrKeyReused = op.NewError(op.KeyReused, "the idempotency key was used for a different job")
	// ErrRefused ends a stored job that cannot be trusted or run.
	ErrRefused   = op.NewError(op.Refused, "the job was refused")
	ErrCancelled = op.NewError(op.Cancelled, "the job was cancelled")
)

// PlanError is an error from preparing a job, such as from looking up its target in the cluster. No job was stored.
type PlanError struct{ error }

func (e PlanError) Unwrap() error { return e.error }

// Failure is an error in a form that can be stored and sent. It keeps the class and the input errors of the original,
// so a job that fails gives the CLI the same exit code as a local run.
type Failure struct {
	// Reason is an op.Class.
	Reason      string          `json:"reason" doc:"One word for programs, such as invalid, forbidden or locked."`
	Message     string          `json:"message"`
	InputErrors manifest.Errors `json:"faults,omitempty"`
}

// FailureOf returns the Failure that stands for an error, or nil for nil.
func FailureOf(err error) *Failure {
	if err == nil {
		return nil
	}
	failure := &Failure{Reason: string(op.ClassOf(err)), Message: err.Error()}
	errors.As(err, &failure.InputErrors)
	return failure
}

func (f *Failure) Error() string { return f.Message }

// Unwrap returns the input errors, and the error that the reason stands for.
func (f *Failure) Unwrap() (causes []error) {
	if len(f.InputErrors) > 0 {
		causes = append(causes, f.InputErrors)
	}
	class := op.Class(f.Reason)
	if cause := class.LibraryError(); cause != nil {
		return append(causes, cause)
	}
	for _, cause := range []error{ErrCancelled, ErrRefused, ErrQueueFull, ErrTooLarge, ErrKeyReused} {
		if class.Matches(cause) {
			return append(causes, cause)
		}
	}
	return causes
}
