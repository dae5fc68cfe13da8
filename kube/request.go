package kube

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"
)

const (
	acceptJSON         = "application/json"
	acceptMetadata     = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json"
	acceptMetadataList = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
)

type request struct {
	verb        string // for errors
	method      string
	namespace   string
	name        string
	collection  bool // sent to the collection's URL, so that the name is only for errors
	subresource string
	query       url.Values
	accept      string
	contentType string
	body        []byte
	policy      retryPolicy
	warn        func(string)
}

func (r *Resource) prepare(q request) (*rest.Request, error) {
	for _, segment := range []string{q.namespace, q.name, q.subresource} {
		if reasons := rest.IsValidPathSegmentName(segment); len(reasons) > 0 {
			return nil, fmt.Errorf("%w: the name %q %s", ErrInvalid, segment, strings.Join(reasons, " and "))
		}
	}
	if q.name == "" && !q.collection {
		return nil, fmt.Errorf("%w: no name", ErrInvalid)
	}
	path := r.Path(q.namespace, q.name)
	if q.collection {
		path = r.Path(q.namespace, "")
	}
	call := r.cluster.rest.Verb(q.method).AbsPath(path, q.subresource).MaxRetries(0).SetHeader("Accept", q.accept)
	for key := range q.query {
		if value := q.query.Get(key); value != "" {
			call.Param(key, value)
		}
	}
	if q.body != nil {
		call.SetHeader("Content-Type", q.contentType).Body(q.body)
	}
	return call, nil
}

func (r *Resource) do(ctx context.Context, q request) ([]byte, error) {
	call, err := r.prepare(q)
	if err != nil {
		return nil, r.errorFor(q, err)
	}
	var result rest.Result
	guard := secretGuard{resource: r, request: q}
	err = r.cluster.retry(ctx, q.policy, func(ctx context.Context) error {
		result = call.Do(ctx)
		return guard.error(ctx, result.Error())
	})
	if err != nil {
		return nil, r.errorFor(q, err)
	}
	if q.warn != nil {
		for _, warning := range result.Warnings() {
			q.warn(guard.text(ctx, warning.Text))
		}
	}
	return result.Raw()
}

func (r *Resource) errorFor(q request, err error) error {
	return &Error{Verb: q.verb, Object: r.ID(q.namespace, q.name), Err: err}
}

// fetch sends a request that is answered with one object.
func fetch[T any](ctx context.Context, r *Resource, q request) (*T, error) {
	q.accept = acceptJSON
	if isMetadata[T]() {
		q.accept = acceptMetadata
	}
	body, err := r.do(ctx, q)
	if err != nil {
		return nil, err
	}
	object := new(T)
	if err := r.decode(body, object, q.subresource == ""); err != nil {
		return nil, r.errorFor(q, err)
	}
	return object, nil
}

func isMetadata[T any]() bool {
	_, ok := any(new(T)).(*metav1.PartialObjectMetadata)
	return ok
}

// decode fills object. With setKind it also sets the kind, which list items and bare metadata lack.
func (r *Resource) decode(data []byte, object any, setKind bool) error {
	target := object
	if u, ok := object.(*unstructured.Unstructured); ok {
		target = &u.Object
	}
	if err := json.Unmarshal(data, target); err != nil {
		return fmt.Errorf("read the server's answer: %w", err)
	}
	if typed, ok := object.(runtime.Object); ok && setKind {
		typed.GetObjectKind().SetGroupVersionKind(r.GroupVersionKind)
	}
	return nil
}
