package release

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

var (
	// The server prints a refused value whole, even a pod template of several pages.
	longValue = regexp.MustCompile(`(?s)^Invalid value: .{120,}: ([^:]+)$`)
	// Server-side apply lists schema errors as ".spec.x: what is wrong".
	schemaError = regexp.MustCompile(`(?m)(?:^\s*|\): )(\.\S+): (.+)$`)
)

// explain turns the server's refusal of an object into faults in the input. Other errors pass as they are.
func (r *run) explain(it *item, err error) error {
	var faults manifest.Errors
	switch {
	case err == nil || errors.As(err, &faults):
		return err
	case !isAboutTheObject(err):
		return err
	}
	for _, cause := range causes(err) {
		message := longValue.ReplaceAllString(cause.Message, "$1")
		reason := manifest.Reason("")
		if isImmutable(cause) {
			reason = ReasonImmutable
			if !holdsData(it.id.GroupKind()) && !r.options.Recreate {
				message += "; --recreate would delete the object and create it again"
			}
		}
		if cause.Field != "" && cause.Field != "<nil>" {
			message = cause.Field + ": " + message
		}
		faults = append(faults, it.fault(cause.Field, reason, "%s", message)...)
	}
	if len(faults) == 0 {
		for _, match := range schemaError.FindAllStringSubmatch(serverMessage(err), -1) {
			faults = append(faults, it.fault(match[1], "", "%s: %s", strings.TrimPrefix(match[1], "."), match[2])...)
		}
	}
	if len(faults) == 0 {
		faults = it.fault("", "", "%s", serverMessage(err))
	}
	return faults
}

// isAboutTheObject tells validation and admission from the caller's lack of rights, and from the cluster's troubles.
func isAboutTheObject(err error) bool {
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

// isVersionUnserved tells the 404 for a path that the server does not have from that for a missing object.
func isVersionUnserved(err error) bool {
	return apierrors.IsNotFound(err) && strings.Contains(err.Error(), "could not find the requested resource")
}

// isRefusal reports whether the cluster was reached, and would not or could not answer this one request.
func isRefusal(err error) bool {
	var status apierrors.APIStatus
	return isUnserved(err) || errors.As(err, &status) && !errors.Is(err, kube.ErrUnreachable)
}

func causes(err error) []metav1.StatusCause {
	var status apierrors.APIStatus
	if apierrors.IsInvalid(err) && errors.As(err, &status) && status.Status().Details != nil {
		return status.Status().Details.Causes
	}
	return nil
}

func serverMessage(err error) string {
	var request *kube.Error
	if errors.As(err, &request) {
		err = request.Err
	}
	return strings.TrimPrefix(err.Error(), "Internal error occurred: ")
}

// refuse returns an item's faults. An automatic rollback instead notes them, and restores all else that it can.
func (r *run) refuse(it *item, faults manifest.Errors) manifest.Errors {
	if r.failed == nil {
		return faults
	}
	it.refusal, it.step = faults, settled
	return nil
}

func (r *run) explainOrRefuse(it *item, err error) error {
	var faults manifest.Errors
	if err = gather(&faults, r.explain(it, err)); err != nil || len(faults) == 0 {
		return err
	}
	return joinFaults(r.refuse(it, faults))
}

// redacted takes every Secret value out of an error's text.
func (r *run) redacted(err error) error {
	var faults manifest.Errors
	switch {
	case err == nil:
		return nil
	case errors.As(err, &faults):
		for _, fault := range faults {
			fault.Message = r.follower.Redact(fault.Message)
		}
		return faults
	}
	if text := r.follower.Redact(err.Error()); text != err.Error() {
		return &redactedError{text: text, original: err}
	}
	return err
}

// redactedError answers errors.Is, and does not unwrap to the text that it hides.
type redactedError struct {
	text     string
	original error
}

func (e *redactedError) Error() string        { return e.text }
func (e *redactedError) Is(target error) bool { return errors.Is(e.original, target) }

func notFound(format string, args ...any) error {
	return &redactedError{text: fmt.Sprintf(format, args...), original: ErrNotFound}
}
