package console

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/landfall-dev/landfall/drain"
	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/internal/agent/job"
	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/engine"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// longestReason keeps a cordon's reason to a line, since it is stored on the node and shown in lists.
const longestReason = 200

// confirmView is the page that asks for confirmation before a job is submitted. Its URL says what the job works on,
// and its form holds the rest.
type confirmView struct {
	job.Spec
	Verb, Subject, User, Cluster string
	URL, BackURL, ErrorText      string
	// Once is the job's idempotency key, so a form that is sent twice gives one job.
	CSRF, Once string

	object manifest.ID
	// These say what the job would do. Which are set depends on its type.
	Scale    *scaleView
	Rollback *rollbackView
	Node     *nodeView
	Preview  *drain.Result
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
	case job.Drain, job.Cordon, job.Uncordon:
		view.Subject = v.query.Get("node")
		view.Nodes = []string{view.Subject}
		if view.Type == job.Drain {
			view.DrainOptions = v.drainOptions()
		}
		view.BackURL = nodeURL(view.Subject)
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
		view.Scale, err = v.previewScale(view.object)
	case job.Rollback:
		view.Rollback, err = v.previewRollback(view)
	case job.Drain, job.Cordon, job.Uncordon:
		view.Node, err = v.nodeToChange(view.Subject)
		if err == nil && view.Type == job.Drain {
			view.Preview, err = dryDrain(v.ctx, v.caller.Cluster, view.Subject, view.DrainOptions)
		}
	}
	return &page{Title: view.Verb + " " + view.Subject + "?", Still: true, template: "confirm", view: view}, err
}

func submitAction(v *visit) (*page, error) {
	view, err := v.action()
	if err != nil {
		return nil, err
	}
	accepted, submitErr := v.submit(&view.Spec)
	if submitErr == nil {
		return &page{redirect: "/jobs/" + accepted.ID}, nil
	}
	view.ErrorText = submitErr.Error()
	p, err := v.confirm(view)
	if err != nil {
		return nil, submitErr
	}
	p.status = statusOf(submitErr)
	if op.PlanChanged.Matches(submitErr) {
		view.ErrorText += ". This is what it would do now."
		p.status = http.StatusConflict
	}
	return p, nil
}

// submit adds what the form says to the spec, so that a form which is shown again keeps it.
func (v *visit) submit(spec *job.Spec) (_ job.Job, err error) {
	form := v.request.PostFormValue
	switch spec.Type {
	case job.Scale:
		spec.Replicas, err = parseReplicas(form("replicas"))
	case job.Rollback:
		spec.Fingerprint = form("fingerprint")
		if spec.Fingerprint == "" {
			err = fmt.Errorf("%w, or the form is from an earlier version", engine.ErrPlanChanged)
		}
	case job.Uncordon:
		spec.Reason = form("reason")
		spec.AllReasons = spec.Reason == ""
	case job.Drain, job.Cordon:
		spec.Reason = strings.TrimSpace(form("reason"))
		if !utf8.ValidString(spec.Reason) || utf8.RuneCountInString(spec.Reason) > longestReason {
			err = fmt.Errorf("%w: a reason is a text of at most %d characters", kube.ErrInvalid, longestReason)
		}
	}
	if err != nil {
		return job.Job{}, err
	}
	return v.agent.Jobs.Submit(v.ctx, v.caller, *spec, job.Submission{Key: form("once")})
}
