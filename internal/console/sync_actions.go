package console

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/internal/agent/access"
	"github.com/landfall-dev/landfall/internal/app/phrase"
	"github.com/landfall-dev/landfall/internal/app/syncer"
	"github.com/landfall-dev/landfall/internal/engine"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
	"github.com/landfall-dev/landfall/kube"
)

// suspendPatience is how long a suspend waits for a run to stop. It is below the 30 s after which many proxies hang up.
const suspendPatience = 25 * time.Second

// syncConfirmView asks for confirmation of a suspend or a resume.
type syncConfirmView struct {
	graph.Ref
	User, Cluster, CSRF     string
	URL, BackURL, ErrorText string

	// These are for a resume. Fingerprint stands for the state that the others describe.
	Suspended, Effect, Fingerprint string
	Changes, Prunes                bool
}

// releaseInPath asks the cluster nothing.
func (v *visit) releaseInPath() (graph.Ref, error) {
	ref := graph.Ref{Namespace: v.request.PathValue("namespace"), Name: v.request.PathValue("name"), Tool: graph.Landfall}
	return ref, errors.Join(checkNamespace(ref.Namespace), checkName(ref.Name))
}

func (v *visit) confirmSyncAction(verb string, rights func(graph.Ref) []access.Right) (*page, *syncConfirmView, error) {
	ref, err := v.releaseInPath()
	if err != nil {
		return nil, nil, err
	}
	for _, right := range rights(ref) {
		if err := v.need(right); err != nil {
			return nil, nil, err
		}
	}
	view := &syncConfirmView{
		Ref: ref, User: v.caller.Name, Cluster: v.options.Cluster, CSRF: v.session.ID, URL: v.here(), BackURL: v.withFilter("/syncs"),
	}
	return &page{Title: sentence(verb) + " " + ref.Name + "?", Section: "syncs", Still: true, template: verb, view: view}, view, nil
}

func suspendPage(v *visit) (*page, error) {
	p, _, err := v.confirmSyncAction("suspend", rightsToSuspend)
	return p, err
}

func resumePage(v *visit) (*page, error) { return v.confirmResume(nil) }

// confirmResume shows what a resume would do now. refusal is why the last one was not made, if there was one.
func (v *visit) confirmResume(refusal error) (*page, error) {
	p, view, err := v.confirmSyncAction("resume", rightsToResume)
	if err != nil {
		return nil, err
	}
	state, err := syncstate.Get(v.ctx, v.caller.Cluster, view.Namespace, view.Name)
	if err != nil {
		return nil, err
	}
	view.Effect, view.Changes = syncer.ResumeEffect(state)
	view.Fingerprint, view.Prunes = syncer.Fingerprint(state), state.Phase() == syncstate.PruneHeld
	if state.Suspension != nil {
		view.Suspended = phrase.Suspended((*graph.Suspension)(state.Suspension), v.caller.Cluster.Now())
	}
	if refusal != nil {
		view.ErrorText, p.status = refusal.Error(), http.StatusConflict
	}
	return p, nil
}

func suspendRelease(v *visit) (*page, error) {
	ref, err := v.releaseInPath()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(v.ctx, suspendPatience)
	defer cancel()
	reason := strings.TrimSpace(v.request.PostFormValue("reason"))
	change, err := syncer.Suspend(ctx, v.caller.Cluster.InNamespace(ref.Namespace), ref.Name, reason, func(string) {})
	switch {
	case err == nil:
		return v.backToSyncs("good", change.Message), nil
	case errors.Is(err, engine.ErrMayStillWrite):
		return v.backToSyncs("warn", err.Error()), nil
	}
	return nil, err
}

func resumeRelease(v *visit) (*page, error) {
	ref, err := v.releaseInPath()
	if err != nil {
		return nil, err
	}
	confirmed := v.request.PostFormValue("state")
	if confirmed == "" {
		return nil, fmt.Errorf("%w: the form does not say which state was confirmed", kube.ErrInvalid)
	}
	change, err := syncer.Resume(v.ctx, v.caller.Cluster.InNamespace(ref.Namespace), ref.Name, confirmed)
	if errors.Is(err, syncer.ErrStateChanged) {
		return v.confirmResume(err)
	}
	return v.backToSyncs("good", change.Message), err
}

func pollSync(v *visit) (*page, error) {
	id := syncstate.Sync{Namespace: v.request.PathValue("namespace"), Name: v.request.PathValue("name")}
	if err := errors.Join(checkNamespace(id.Namespace), checkName(id.Name)); err != nil {
		return nil, err
	}
	isStopped, err := syncer.RequestPoll(v.ctx, v.caller.Cluster, id)
	if isStopped {
		return v.backToSyncs("warn", "Nothing is running sync "+id.Name+"; it looks at its source when it is started"), err
	}
	return v.backToSyncs("good", "Sync "+id.Name+" was asked to look at its source now"), err
}

func (v *visit) backToSyncs(tone, message string) *page {
	return &page{redirect: v.withFilter("/syncs", "done", v.sealReceipt(tone, message))}
}
