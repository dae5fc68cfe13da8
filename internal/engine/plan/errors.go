package plan

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/internal/k8s/apierror"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/manifest"
)

// Reasons of an input error that an option would lift. Package release exports them.
const (
	ReasonOwned     manifest.Reason = "Owned"
	ReasonImmutable manifest.Reason = "Immutable"
)

var (
	// The server prints a refused value whole, even a pod template of several pages.
	longValue = regexp.MustCompile(`(?s)^Invalid value: .{120,}: ([^:]+)$`)
	// Server-side apply lists schema errors as ".spec.x: what is wrong".
	schemaError = regexp.MustCompile(`(?m)(?:^\s*|\): )(\.\S+): (.+)$`)
)

// Errorf returns an input error at the line of one of the object's fields.
func (o *Object) Errorf(path string, reason manifest.Reason, format string, args ...any) manifest.Errors {
	inputError := o.Source.ErrorAt(path, fmt.Sprintf(format, args...))
	inputError.Reason = reason
	return manifest.Errors{inputError}
}

// UnknownKind is the input error for an object whose kind never came to be served.
func (o *Object) UnknownKind() manifest.Errors {
	const format = "the cluster has no kind %s in %s; is its CRD installed?"
	return o.Errorf("kind", manifest.ReasonUnknownKind, format, o.GVK.Kind, o.GVK.GroupVersion())
}

// Explain turns the server's rejection of the object into input errors. Other errors pass as they are.
func (o *Object) Explain(err error) error {
	var inputErrors manifest.Errors
	if err == nil || errors.As(err, &inputErrors) || !apierror.IsAboutTheObject(err) {
		return err
	}
	for _, cause := range apierror.Causes(err) {
		inputErrors = append(inputErrors, o.explainCause(cause)...)
	}
	if len(inputErrors) > 0 {
		return inputErrors
	}
	for _, match := range schemaError.FindAllStringSubmatch(apierror.Message(err), -1) {
		inputErrors = append(inputErrors, o.Errorf(match[1], "", "%s: %s", strings.TrimPrefix(match[1], "."), match[2])...)
	}
	if len(inputErrors) > 0 {
		return inputErrors
	}
	return o.Errorf("", "", "%s", apierror.Message(err))
}

func (o *Object) explainCause(cause metav1.StatusCause) manifest.Errors {
	message := longValue.ReplaceAllString(cause.Message, "$1")
	var reason manifest.Reason
	if apierror.IsImmutable(cause) {
		reason = ReasonImmutable
		if !kinds.HoldsData(o.ID.GroupKind()) {
			message += "; --recreate would delete the object and create it again"
		}
	}
	if cause.Field != "" && cause.Field != "<nil>" {
		message = cause.Field + ": " + message
	}
	return o.Errorf(cause.Field, reason, "%s", message)
}
