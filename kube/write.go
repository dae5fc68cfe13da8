package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// WriteOptions tune a write. The zero value writes for real, as the field manager "landfall".
type WriteOptions struct {
	FieldManager string
	// DryRun has the server check the write and return its result, and store nothing.
	DryRun bool
	// Subresource, such as "status" or "scale", is written in place of the object.
	Subresource string
	// Warn receives the server's warnings, such as those about deprecations.
	Warn func(message string)
}

// Apply creates or updates an object by server-side apply, and returns what the server made of it.
// The object wins a conflict with another field manager. An unknown field is an error.
func Apply[T any](ctx context.Context, scope Scope, object *T, options WriteOptions) (*T, error) {
	q := options.request("apply", http.MethodPatch, string(types.ApplyYAMLPatchType))
	q.query.Set("force", "true")
	return send(ctx, scope, object, q)
}

// Create creates an object. If a reply is lost, the retry can find the object there already.
func Create[T any](ctx context.Context, scope Scope, object *T, options WriteOptions) (*T, error) {
	q := options.request("create", http.MethodPost, acceptJSON)
	q.collection = options.Subresource == ""
	return send(ctx, scope, object, q)
}

// Update replaces an object, provided that its resourceVersion is still current.
// If a reply is lost, the retry conflicts with the first try.
func Update[T any](ctx context.Context, scope Scope, object *T, options WriteOptions) (*T, error) {
	return send(ctx, scope, object, options.request("update", http.MethodPut, acceptJSON))
}

// Patch patches an object and returns the result. A JSON patch that may have arrived is not sent again,
// since it can add to a list twice. An apply patch wins conflicts, as in [Apply].
func Patch[T any](
	ctx context.Context, scope Scope, namespace, name string, patchType types.PatchType, patch []byte, options WriteOptions,
) (*T, error) {
	r, err := scope.resource(ctx, new(T))
	if err != nil {
		return nil, err
	}
	q := options.request("patch", http.MethodPatch, string(patchType))
	q.namespace, q.name, q.body = namespace, name, patch
	switch patchType {
	case types.JSONPatchType:
		q.policy = atMostOnce
	case types.ApplyYAMLPatchType:
		q.query.Set("force", "true")
	}
	return fetch[T](ctx, r, q)
}

func (o WriteOptions) request(verb, method, contentType string) request {
	query := url.Values{"fieldManager": {cmp.Or(o.FieldManager, "landfall")}, "fieldValidation": {metav1.FieldValidationStrict}}
	if o.DryRun {
		query.Set("dryRun", metav1.DryRunAll)
	}
	return request{
		verb: verb, method: method, contentType: contentType, query: query,
		subresource: o.Subresource, policy: safeToRepeat, warn: o.Warn,
	}
}

func send[T any](ctx context.Context, scope Scope, object *T, q request) (*T, error) {
	r, err := scope.resource(ctx, object)
	if err != nil {
		return nil, err
	}
	q.body, err = json.Marshal(object)
	if err != nil {
		return nil, r.errorFor(q, fmt.Errorf("%w: %w", ErrInvalid, err))
	}
	q.body = r.withKind(q.body)
	metadata := gjson.GetBytes(q.body, "metadata")
	q.name = metadata.Get("name").Str
	q.namespace = cmp.Or(metadata.Get("namespace").Str, r.cluster.namespace)
	if q.name == "" && metadata.Get("generateName").Str != "" {
		q.policy = atMostOnce
	}
	return fetch[T](ctx, r, q)
}

// withKind adds apiVersion and kind to a JSON object that lacks them, as typed objects and list items do.
func (r *Resource) withKind(object []byte) []byte {
	if len(object) <= len("{}") || gjson.GetBytes(object, "kind").Exists() {
		return object
	}
	head := fmt.Appendf(make([]byte, 0, len(object)+64), `{"kind":%q,`, r.Kind)
	if !gjson.GetBytes(object, "apiVersion").Exists() {
		head = fmt.Appendf(head, `"apiVersion":%q,`, r.GroupVersion().String())
	}
	return append(head, object[1:]...)
}

// DeleteOptions tune a deletion. The zero value deletes whatever bears the name, and its dependents after it.
type DeleteOptions struct {
	// UID limits the deletion to one object. If another has taken its name since, that stays, and Delete returns nil.
	UID types.UID
	// ResourceVersion makes the deletion fail with a conflict if the object has changed.
	ResourceVersion string
	// Propagation is Background by default, for Jobs too.
	Propagation        metav1.DeletionPropagation
	GracePeriodSeconds *int64
	DryRun             bool
}

// Delete asks for an object's deletion and does not wait for it. An object that is gone already is no error.
func Delete[T any](ctx context.Context, scope Scope, namespace, name string, options DeleteOptions) error {
	r, err := scope.resource(ctx, new(T))
	if err != nil {
		return err
	}
	body := metav1.DeleteOptions{
		TypeMeta:           metav1.TypeMeta{APIVersion: "v1", Kind: "DeleteOptions"},
		PropagationPolicy:  new(cmp.Or(options.Propagation, metav1.DeletePropagationBackground)),
		GracePeriodSeconds: options.GracePeriodSeconds,
		Preconditions:      &metav1.Preconditions{},
	}
	if options.UID != "" {
		body.Preconditions.UID = &options.UID
	}
	if options.ResourceVersion != "" {
		body.Preconditions.ResourceVersion = &options.ResourceVersion
	}
	if options.DryRun {
		body.DryRun = []string{metav1.DryRunAll}
	}
	q := request{
		verb: "delete", method: http.MethodDelete, namespace: namespace, name: name,
		accept: acceptJSON, contentType: acceptJSON, policy: safeToRepeat,
	}
	q.body, err = json.Marshal(body)
	if err != nil {
		return r.errorFor(q, err)
	}
	_, err = r.do(ctx, q)
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) && options.UID != "" && isUIDMismatch(err) {
		return nil
	}
	return err
}
