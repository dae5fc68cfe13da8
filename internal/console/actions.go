package console

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	autoscalingv1 "k8s.io/api/autoscaling/v1"

	"github.com/landfall-dev/landfall/drain"
	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/internal/agent/job"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/release"
)

// confirmView is the page that asks for confirmation before a job is submitted. Its URL says what the job works on,
// and its form holds the rest.
type confirmView struct {
	job.Spec
	Verb, Subject, User, Cluster string
	URL, BackURL, ErrorText      string
	// Once is the job's idempotency key, so a form that is sent twice gives one job.
	CSRF, Once string

	object  manifest.ID
	Current int32
	Diffs   []diffView
	Preview *drain.Result
}

// action reads the URL, and asks the cluster nothing.
func (v *visit) action() (view *confirmView, err error) {
	view = &confirmView{
		Spec: job.Spec{Type: job.Type(v.request.PathValue("type"))}, User: v.caller.Name, Cluster: v.options.Cluster,
		URL: v.here(), BackURL: ownPath(v.query.Get("back")), CSRF: v.session.ID, Once: rand.Text(),
	}
	view.Verb = verbOf(view.Type)
	switch view.Type {
	case job.Restart, job.Scale:
		view.object, err = parseID(v.query.Get("id"))
		view.Subject = view.object.Short()
		view.Namespace = view.object.Namespace
		view.Target = view.object.GroupKind().String() + "/" + view.object.Name
	case job.Rollback:
		view.Namespace = v.query.Get("namespace")
		view.Release = v.query.Get("release")
		view.Revision = v.number("revision", 0)
		view.Subject, view.BackURL = view.Release, releaseURL(view.ref(), "history")
		err = errors.Join(checkNamespace(view.Namespace), checkName(view.Release))
	case job.Drain:
		view.Subject = v.query.Get("node")
		view.Spec = v.drainSpec(view.Subject)
		view.BackURL = "/nodes/" + url.PathEscape(view.Subject)
		err = checkName(view.Subject)
	default:
		_, err = noSuchPage(v)
	}
	return view, err
}

func (c *confirmView) ref() graph.Ref {
	return graph.Ref{Namespace: c.Namespace, Name: c.Release, Tool: graph.Landfall}
}

func confirmPage(v *visit) (*page, error) {
	view, err := v.action()
	if err != nil {
		return nil, err
	}
	return v.confirm(view)
}

// confirm adds what the job would do.
func (v *visit) confirm(view *confirmView) (*page, error) {
	var err error
	switch view.Type {
	case job.Scale:
		view.Current, err = v.replicasOf(view.object)
	case job.Rollback:
		err = v.previewRollback(view)
	case job.Drain:
		view.Preview, err = dryDrain(v.ctx, v.caller.Cluster, view.Spec)
	}
	return &page{Title: view.Verb + " " + view.Subject + "?", Still: true, template: "confirm", view: view}, err
}

func (v *visit) replicasOf(id manifest.ID) (int32, error) {
	resource, err := v.resourceOf(id)
	if err != nil {
		return 0, err
	}
	scale, err := kube.GetSubresource[autoscalingv1.Scale](v.ctx, resource, id.Namespace, id.Name, "scale")
	if err != nil {
		return 0, err
	}
	return scale.Spec.Replicas, nil
}

// previewRollback pins the revision's number, so that the job rolls back to the revision whose diff was confirmed.
func (v *visit) previewRollback(view *confirmView) (err error) {
	if view.Revision == 0 {
		view.Revision, err = release.Previous(v.ctx, v.caller.Cluster.InNamespace(view.Namespace), view.Release)
		if err != nil {
			return err
		}
		view.URL = v.here("revision", strconv.Itoa(view.Revision))
	}
	diffs, err := graph.Diff(v.ctx, v.caller.Cluster, view.ref(), 0, view.Revision)
	if err == nil {
		view.Diffs, err = v.showDiffs(diffs)
	}
	return err
}

func submitAction(v *visit) (*page, error) {
	view, err := v.action()
	if err != nil {
		return nil, err
	}
	accepted, submitErr := v.submit(view.Spec)
	if submitErr == nil {
		return &page{redirect: "/jobs/" + accepted.ID}, nil
	}
	view.ErrorText = submitErr.Error()
	p, err := v.confirm(view)
	if err != nil {
		return nil, submitErr
	}
	p.status = statusOf(submitErr)
	return p, nil
}

func (v *visit) submit(spec job.Spec) (job.Job, error) {
	if spec.Type == job.Scale {
		text := v.request.PostFormValue("replicas")
		replicas, err := strconv.ParseUint(strings.TrimSpace(text), 10, 31)
		if err != nil {
			return job.Job{}, fmt.Errorf("%w: %q is not a number of replicas", kube.ErrInvalid, text)
		}
		spec.Replicas = new(int32(replicas))
	}
	return v.agent.Jobs.Submit(v.ctx, v.caller, spec, job.Submission{Key: v.request.PostFormValue("once")})
}
