package check

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// Change is what a run is about to write.
type Change struct {
	Objects []manifest.ID
	// Services holds the new content of the Services among Objects, where that is known.
	Services map[manifest.ID]*corev1.Service
	// Bakes is set if the objects are to stay healthy for a while, or are tried in a canary.
	Bakes bool
}

// Preflight finds, before anything is written, the checks that could never pass: a mistake in one must not roll a good
// change back. A missing right is a [kube.ErrForbidden], and a wrong Service, port or query a [kube.ErrInvalid].
func Preflight(ctx context.Context, cluster *kube.Cluster, specs []Spec, change Change) error {
	errs := make([]error, len(specs))
	var group errgroup.Group
	group.SetLimit(8)
	usesPods := false
	for i, spec := range specs {
		c, err := Parse(spec)
		if err != nil {
			errs[i] = fmt.Errorf("%w: %w", kube.ErrInvalid, err)
			continue
		}
		usesPods = usesPods || c.UsesPods()
		c = c.Among(change.Objects, cluster.Namespace())
		group.Go(func() error {
			if err := c.preflight(ctx, cluster, change); err != nil {
				errs[i] = fmt.Errorf("the check %s: %w", c, err)
			}
			return nil
		})
	}
	_ = group.Wait() // The errors are kept in the order of the checks.
	if change.Bakes || usesPods {
		errs = append(errs, requirePodRights(ctx, cluster, change.Objects))
	}
	return errors.Join(errs...)
}

func (c Check) preflight(ctx context.Context, cluster *kube.Cluster, change Change) error {
	if err := RequireRights(ctx, cluster, c.Service.Namespace, c.rights()); err != nil {
		return err
	}
	var err error
	if c.HTTP != "" {
		err = c.tryService(ctx, cluster, change)
	} else if !slices.Contains(change.Objects, c.Service) {
		err = c.tryQuery(ctx, cluster)
	}
	// An operator may make the Service for one of the run's custom resources.
	isCustom := func(id manifest.ID) bool { return health.IsCustom(id.GroupKind()) }
	if errors.Is(err, errNoService) && slices.ContainsFunc(change.Objects, isCustom) {
		return nil
	}
	return err
}

var errNoService = errors.New("there is no Service")

func (c Check) noService() error {
	return fmt.Errorf("%w: %w %q in namespace %s; a check names a Service, as in http://SERVICE.NAMESPACE:PORT",
		kube.ErrInvalid, errNoService, c.Service.Name, c.Service.Namespace)
}

func (c Check) tryService(ctx context.Context, cluster *kube.Cluster, change Change) error {
	service := change.Services[c.Service]
	if service == nil && slices.Contains(change.Objects, c.Service) {
		return nil
	}
	if service == nil {
		// A list needs no right beyond those that the check has.
		found, err := kube.List[corev1.Service](ctx, cluster, c.Service.Namespace, kube.Selector{Fields: "metadata.name=" + c.Service.Name})
		if err != nil {
			return err
		}
		if len(found) == 0 {
			return c.noService()
		}
		service = found[0]
	}
	if _, err := c.Endpoints(&service.Spec, nil); err != nil {
		return fmt.Errorf("%w: %w", kube.ErrInvalid, err)
	}
	return nil
}

// tryQuery accepts a Prometheus that is only down, since it may be back by the time that the check runs.
func (c Check) tryQuery(ctx context.Context, cluster *kube.Cluster) error {
	answer, err := c.sendQuery(ctx, cluster, []string{"new-pod"}, time.Time{})
	if refused, ok := errors.AsType[*refusal](err); ok {
		switch {
		case refused.Code == http.StatusNotFound:
			return c.noService()
		case strings.HasPrefix(refused.Message, "no service port"):
			return fmt.Errorf("%w: %s", kube.ErrInvalid, refused.Message)
		}
	}
	// A wrong path, a login page or another program's port answers promptly, and without an error in Prometheus's form.
	result := c.readResult(answer)
	mayPass := answer.status >= http.StatusInternalServerError || answer.status == http.StatusTooManyRequests ||
		answer.status == http.StatusUnprocessableEntity || answer.isCut
	if err == nil && (result.Outcome == Invalid || result.Outcome == Lost && !mayPass) {
		return fmt.Errorf("%w: it %s", kube.ErrInvalid, strings.TrimSuffix(result.Summary+": "+result.Text, ": "))
	}
	return nil
}
