package kube

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strconv"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const pageSize = 500

// Selector narrows a list or a watch. Its zero value selects everything.
type Selector struct {
	Labels string // as in "tier=web,track!=canary"
	Fields string // as in "spec.nodeName=node-1"
}

// Get returns one object. An empty namespace means the cluster's default one.
func Get[T any](ctx context.Context, scope Scope, namespace, name string) (*T, error) {
	r, err := scope.resource(ctx, new(T))
	if err != nil {
		return nil, err
	}
	return fetch[T](ctx, r, request{verb: "get", method: http.MethodGet, namespace: namespace, name: name, policy: safeToRepeat})
}

// GetSubresource returns a subresource of one object, such as its "scale".
func GetSubresource[T any](ctx context.Context, resource *Resource, namespace, name, subresource string) (*T, error) {
	q := request{verb: "get", method: http.MethodGet, namespace: namespace, name: name, subresource: subresource, policy: safeToRepeat}
	return fetch[T](ctx, resource, q)
}

// List returns the objects that a selector matches. An empty namespace means all of them.
func List[T any](ctx context.Context, scope Scope, namespace string, selector Selector) ([]*T, error) {
	r, err := scope.resource(ctx, new(T))
	if err != nil {
		return nil, err
	}
	for tries := 1; ; tries++ {
		var objects []*T
		_, err := r.list(ctx, namespace, selector, isMetadata[T](), func(item string) error {
			object := new(T)
			objects = append(objects, object)
			return r.decode([]byte(item), object, true)
		})
		if err == nil {
			return objects, nil
		}
		if !isExpired(err) || tries == 3 {
			return nil, err
		}
	}
}

// list reads a consistent snapshot page by page, and returns its resource version.
func (r *Resource) list(
	ctx context.Context, namespace string, selector Selector, metadataOnly bool, visit func(item string) error,
) (string, error) {
	q := listRequest(namespace, selector, metadataOnly, pageSize)
	for {
		page, err := r.page(ctx, q)
		if err != nil {
			return "", err
		}
		page.items.ForEach(func(_, item gjson.Result) bool {
			err = visit(item.Raw)
			return err == nil
		})
		if err != nil || page.next == "" {
			return page.version, err
		}
		q.query.Set("continue", page.next)
	}
}

func listRequest(namespace string, selector Selector, metadataOnly bool, limit int) request {
	q := request{
		verb: "list", method: http.MethodGet, namespace: namespace, collection: true, accept: acceptJSON, policy: safeToRepeat,
		query: url.Values{"labelSelector": {selector.Labels}, "fieldSelector": {selector.Fields}, "limit": {strconv.Itoa(limit)}},
	}
	if metadataOnly {
		q.accept = acceptMetadataList
	}
	return q
}

type page struct {
	items         gjson.Result
	version, next string
}

func (r *Resource) page(ctx context.Context, q request) (page, error) {
	body, err := r.do(ctx, q)
	if err != nil {
		return page{}, err
	}
	// A proxy's error page or a truncated answer must not read as an empty list, which would look like deletions.
	list := gjson.ParseBytes(body)
	items := list.Get("items")
	if !gjson.Valid(list.Raw) || !items.Exists() {
		return page{}, r.errorFor(q, errors.New("the server's answer is not a list"))
	}
	if !items.IsArray() {
		items = gjson.Result{}
	}
	metadata := list.Get("metadata")
	return page{items: items, version: clone(metadata.Get("resourceVersion")), next: clone(metadata.Get("continue"))}, nil
}

// clone keeps a small value from pinning the whole page in memory.
func clone(value gjson.Result) string { return string([]byte(value.Str)) }

func isExpired(err error) bool { return apierrors.IsResourceExpired(err) || apierrors.IsGone(err) }
