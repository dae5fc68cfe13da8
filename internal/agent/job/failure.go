package job

import (
	"context"
	"errors"

	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/release"
)

// Errors to test for with errors.Is.
var (
	// ErrNoSuchJob is also the answer about another submitter's job.
	ErrNoSuchJob = errors.New("there is no such job")
	ErrQueueFull = errors.New("the queue is full")
	ErrTooLarge  = errors.New("the job is too large")
	ErrKeyReused = errors.New("the idempotency key was used for a different job")
	// ErrRefused ends a stored job that cannot be trusted or run.
	ErrRefused   = errors.New("the job was refused")
	ErrCancelled = errors.New("the job was cancelled")
)

// PlanError is the cluster's answer while a job was being made ready. No job was stored.
type PlanError struct{ error }

func (e PlanError) Unwrap() error { return e.error }

// Failure is an error in a form that can be stored and sent. errors.Is and errors.As see in it what they saw in the
// original, so it leads to the same exit code.
type Failure struct {
	Reason  string          `json:"reason" doc:"One word for programs, such as invalid, forbidden or locked."`
	Message string          `json:"message"`
	Faults  manifest.Errors `json:"faults,omitempty"`
}

type reason struct {
	word   string
	causes []error
}

// reasons is in order of precedence.
func reasons() []reason {
	return []reason{
		{"cancelled", []error{ErrCancelled}},
		{"refused", []error{ErrRefused}},
		{"queueFull", []error{ErrQueueFull}},
		{"tooLarge", []error{ErrTooLarge}},
		{"keyReused", []error{ErrKeyReused}},
		{"unreachable", []error{kube.ErrUnreachable}},
		{"forbidden", []error{kube.ErrForbidden}},
		{"invalid", []error{kube.ErrInvalid, kube.ErrUnknownKind}},
		{"timeout", []error{context.DeadlineExceeded}},
		{"notFound", []error{kube.ErrNotFound, release.ErrNotFound, ErrNoSuchJob}},
		{"locked", []error{release.ErrLocked, release.ErrLockLost}},
	}
}

// FailureOf returns nil for nil.
func FailureOf(err error) *Failure {
	if err == nil {
		return nil
	}
	f := &Failure{Reason: "error", Message: err.Error()}
	errors.As(err, &f.Faults)
	_, isFault := errors.AsType[*manifest.Error](err)
	for _, r := range reasons() {
		for _, cause := range r.causes {
			if errors.Is(err, cause) || isFault && cause == kube.ErrInvalid {
				f.Reason = r.word
				return f
			}
		}
	}
	return f
}

func (f *Failure) Error() string { return f.Message }

// Unwrap returns the faults, and the error that the reason stands for.
func (f *Failure) Unwrap() (causes []error) {
	if len(f.Faults) > 0 {
		causes = append(causes, f.Faults)
	}
	for _, r := range reasons() {
		if r.word == f.Reason {
			causes = append(causes, r.causes[0])
		}
	}
	return causes
}
