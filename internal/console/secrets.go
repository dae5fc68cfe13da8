package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/internal/agent/access"
	"github.com/landfall-dev/landfall/internal/agent/job"
	"github.com/landfall-dev/landfall/internal/engine/conceal"
	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// mostOwners is how far up from an object its release's mark is looked for: a pod, its Job, its CronJob and an operator's resource.
const mostOwners = 4

// namespaceSecrets are what a user's watches have learnt of a namespace's secrets.
type namespaceSecrets struct {
	*conceal.Secrets
	// blind is set if the user may not read the Secrets.
	blind bool
}

func (v *visit) secretsIn(namespace string) (namespaceSecrets, error) {
	secrets, err := observe(v, "secrets "+namespace, func(ctx context.Context, caller *access.Caller, publish func(namespaceSecrets)) error {
		learnt := conceal.NewSecrets(namespace)
		return learnt.Watch(ctx, caller.Cluster, func(blind bool) { publish(namespaceSecrets{learnt, blind}) })
	})
	if err != nil {
		return secrets, fmt.Errorf("read the Secrets whose values must be hidden: %w", err)
	}
	return secrets, nil
}

// concealerFor returns the concealer for what this page shows of a namespace.
func (v *visit) concealerFor(namespace string) (concealer, error) {
	release, err := v.releaseOfPage()
	if err != nil {
		return concealer{}, err
	}
	return v.concealerOf(namespace, release)
}

// concealerOf returns the concealer for an object of a release, which may be kept in another namespace or be none.
func (v *visit) concealerOf(namespace string, release ownership.Owner) (concealer, error) {
	if checkNamespace(release.Namespace) != nil {
		release = ownership.Owner{}
	}
	var hide concealer
	for _, from := range slices.Compact([]string{namespace, release.Namespace}) {
		if from == "" {
			continue
		}
		secrets, err := v.secretsIn(from)
		if err != nil {
			return concealer{}, err
		}
		hide.Concealer = hide.With(secrets.Nearby()).With(secrets.OfRelease(release))
		hide.sources = append(hide.sources, secrets)
		if from == namespace {
			hide.blind = secrets.blind
		}
	}
	return hide, nil
}

// releaseOfPage returns the release that a page is about, if any. It goes by the URL, so that no page can forget to say.
func (v *visit) releaseOfPage() (ownership.Owner, error) {
	named := ownership.Owner{
		Namespace: cmp.Or(v.request.PathValue("namespace"), v.query.Get("namespace")),
		Name:      cmp.Or(v.request.PathValue("name"), v.query.Get("release")),
	}
	if named.Namespace != "" && named.Name != "" {
		return named, nil
	}
	if id := v.request.PathValue("id"); strings.HasPrefix(v.request.URL.Path, "/jobs/") {
		jobs := v.agent.Jobs
		find := func(ctx context.Context, caller *access.Caller) (ownership.Owner, error) {
			found, err := jobs.Get(ctx, caller, id)
			if err != nil {
				return ownership.Owner{}, err
			}
			return releaseOfJob(ctx, caller.Cluster, found)
		}
		return observe(v, "release of job "+id, poll(longestPoll, find))
	}
	if id, err := parseID(v.query.Get("id")); err == nil {
		find := func(ctx context.Context, caller *access.Caller) (ownership.Owner, error) {
			return releaseOf(ctx, caller.Cluster, id)
		}
		return observe(v, "release of "+id.String(), poll(access.Freshness, find))
	}
	return ownership.Owner{}, nil
}

func releaseOfJob(ctx context.Context, cluster *kube.Cluster, found job.Job) (ownership.Owner, error) {
	kind, name, _ := strings.Cut(found.Target, "/")
	if kind == "release" {
		return ownership.Owner{Namespace: found.Namespace, Name: name}, nil
	}
	if resource, err := cluster.ResourceNamed(ctx, kind); err == nil {
		return releaseOf(ctx, cluster, resource.ID(found.Namespace, name))
	}
	return ownership.Owner{}, nil // The target is several objects.
}

// releaseOf returns the release whose mark is on an object or on one of its controllers, as far as the user can see.
func releaseOf(ctx context.Context, cluster *kube.Cluster, id manifest.ID) (ownership.Owner, error) {
	for range mostOwners {
		var object *metav1.PartialObjectMetadata
		resource, err := cluster.Resource(ctx, id.GroupKind().WithVersion(""))
		if err == nil {
			object, err = kube.Get[metav1.PartialObjectMetadata](ctx, resource, id.Namespace, id.Name)
		}
		if errors.Is(err, kube.ErrUnreachable) {
			return ownership.Owner{}, err
		} else if err != nil {
			break
		}
		controller := metav1.GetControllerOf(object)
		if release := ownership.Of(object); release.Name != "" || controller == nil {
			return release, nil
		}
		id.Group, id.Kind, id.Name = schema.FromAPIVersionAndKind(controller.APIVersion, "").Group, controller.Kind, controller.Name
	}
	return ownership.Owner{}, nil
}
