package kube

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/manifest"
)

// The server quotes the whole patched object when it cannot decode it.
var quotedPatch = regexp.MustCompile(`Invalid value: "(?:\{|map\[)(?:[^"\\]|\\.)*"`)

// secretGuard keeps a Secret's values out of what the server says about a write to it.
type secretGuard struct {
	resource *Resource
	request  request
	redactor *manifest.Redactor
}

func (g *secretGuard) applies() bool {
	return g.resource.GroupKind() == kinds.Secret && g.request.body != nil
}

// error returns an error of the same type and reason, so that unwrapping it reveals nothing either.
func (g *secretGuard) error(ctx context.Context, err error) error {
	var answer *apierrors.StatusError
	if !g.applies() || !errors.As(err, &answer) || isRoutine(err) {
		return err
	}
	status := answer.ErrStatus.DeepCopy()
	if breaksSchema(err) { // This error is recognised by its message, which redaction may change.
		status.Code, status.Reason = http.StatusBadRequest, metav1.StatusReasonBadRequest
	}
	status.Message = g.text(ctx, status.Message)
	if status.Details != nil {
		for i, cause := range status.Details.Causes {
			status.Details.Causes[i].Message = g.text(ctx, cause.Message)
		}
	}
	return &apierrors.StatusError{ErrStatus: *status}
}

// isRoutine reports whether an error is one of the server's fixed answers. Those quote no value, and callers retry on
// them, so they are returned without the request that redaction takes. A webhook's denial can have the same code.
func isRoutine(err error) bool {
	isRace := apierrors.IsNotFound(err) || apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err)
	return (isRace || apierrors.IsTooManyRequests(err)) && !strings.Contains(err.Error(), "denied")
}

func (g *secretGuard) text(ctx context.Context, text string) string {
	if !g.applies() {
		return text
	}
	if g.redactor == nil {
		g.redactor = &manifest.Redactor{}
		g.redactor.Add(sentSecret(g.request.body))
		// Admission can quote the stored values too. If the caller may not read those, only the sent values and
		// the quoted patch are removed.
		stored := request{verb: "get", method: http.MethodGet, namespace: g.request.namespace, name: g.request.name, policy: atMostOnce}
		if live, err := fetch[unstructured.Unstructured](ctx, g.resource, stored); err == nil {
			g.redactor.Add(live)
		}
	}
	return g.redactor.Text(quotedPatch.ReplaceAllLiteralString(text, "Invalid value: "+manifest.Redacted))
}

// sentSecret makes a Secret of the values in an object, or in a patch of any type.
func sentSecret(body []byte) *unstructured.Unstructured {
	secret := &unstructured.Unstructured{}
	var operations []struct {
		Path  string `json:"path"`
		Value any    `json:"value"`
	}
	unmarshal := yaml.Unmarshal
	if json.Valid(body) { // A YAML parser refuses or changes some characters of a JSON string.
		unmarshal = utiljson.Unmarshal
	}
	if unmarshal(body, &secret.Object) != nil && unmarshal(body, &operations) == nil {
		values := map[string]map[string]any{"data": {}, "stringData": {}}
		for _, operation := range operations {
			field, _, _ := strings.Cut(strings.TrimPrefix(operation.Path, "/"), "/")
			whole, isWhole := operation.Value.(map[string]any)
			if !isWhole {
				whole = map[string]any{"": operation.Value}
			}
			for _, value := range whole {
				if held := values[field]; held != nil {
					held[strconv.Itoa(len(held))] = value
				}
			}
		}
		secret.Object = map[string]any{"data": values["data"], "stringData": values["stringData"]}
	}
	secret.SetAPIVersion("v1")
	secret.SetKind(kinds.Secret.Kind)
	return secret
}
