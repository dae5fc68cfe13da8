package kube

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
)

// catalog is what discovery last said. It is read again when a kind is asked for that it lacks.
type catalog struct {
	client     *discovery.DiscoveryClient
	refreshing chan struct{}
	refreshes  atomic.Int64 // how many have begun
	current    atomic.Pointer[listing]
}

// listing is the result of one read of discovery.
type listing struct {
	// serial is the value of catalog.refreshes when the read began.
	serial int64
	// resources are in the server's order of preference: of groups, then of versions.
	resources []Resource
	// broken holds the aggregated APIs that are registered and do not answer.
	broken map[schema.GroupVersion]error
}

func newCatalog(config *rest.Config, client *http.Client) (*catalog, error) {
	discoverer, err := discovery.NewDiscoveryClientForConfigAndClient(config, client)
	if err != nil {
		return nil, err
	}
	return &catalog{client: discovery.NewDiscoveryClient(singleTry{discoverer.RESTClient()}), refreshing: make(chan struct{}, 1)}, nil
}

// singleTry leaves retries to our own policy. client-go's would take half a minute to call a dead server dead.
type singleTry struct{ rest.Interface }

func (s singleTry) Get() *rest.Request { return s.Interface.Get().MaxRetries(0) }

// refresh makes the catalog no older than the call. Callers that arrive together share one read.
func (c *catalog) refresh(ctx context.Context) error {
	begun := c.refreshes.Load()
	select {
	case c.refreshing <- struct{}{}:
		defer func() { <-c.refreshing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if current := c.current.Load(); current != nil && current.serial > begun {
		return nil
	}
	serial := c.refreshes.Add(1)
	groups, lists, broken, err := c.client.GroupsAndMaybeResourcesWithContext(ctx)
	if err == nil && lists == nil {
		lists, broken, err = c.readEachGroup(ctx)
	}
	if err != nil {
		return err
	}
	read := &listing{serial: serial, broken: broken}
	for _, group := range groups.Groups {
		for _, version := range group.Versions {
			gv := schema.GroupVersion{Group: group.Name, Version: version.Version}
			if list := lists[gv]; list != nil {
				read.resources = append(read.resources, resourcesOf(gv, list.APIResources)...)
			}
		}
	}
	c.current.Store(read)
	return nil
}

// readEachGroup is for servers and proxies that lack aggregated discovery.
func (c *catalog) readEachGroup(
	ctx context.Context,
) (map[schema.GroupVersion]*metav1.APIResourceList, map[schema.GroupVersion]error, error) {
	_, all, err := c.client.ServerGroupsAndResourcesWithContext(ctx)
	broken, partial := discovery.GroupDiscoveryFailedErrorGroups(err)
	if err != nil && !partial {
		return nil, nil, err
	}
	lists := map[schema.GroupVersion]*metav1.APIResourceList{}
	for _, list := range all {
		if gv, err := schema.ParseGroupVersion(list.GroupVersion); err == nil {
			lists[gv] = list
		}
	}
	return lists, broken, nil
}

func resourcesOf(gv schema.GroupVersion, served []metav1.APIResource) []Resource {
	subresources := map[string][]string{}
	for _, r := range served {
		if parent, sub, ok := strings.Cut(r.Name, "/"); ok {
			subresources[parent] = append(subresources[parent], sub)
		}
	}
	var resources []Resource
	for _, r := range served {
		if strings.Contains(r.Name, "/") {
			continue
		}
		resources = append(resources, Resource{
			GroupVersionKind: gv.WithKind(r.Kind),
			Plural:           r.Name,
			Namespaced:       r.Namespaced,
			verbs:            r.Verbs,
			subresources:     subresources[r.Name],
			aliases:          slices.Concat([]string{r.Name, r.SingularName, strings.ToLower(r.Kind)}, r.ShortNames),
		})
	}
	return resources
}
