package console

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/landfall-dev/landfall/internal/agent/access"
	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/base/delay"
	"github.com/landfall-dev/landfall/internal/k8s/ping"
	"github.com/landfall-dev/landfall/kube"
)

// Together these bound the time until a page says that the cluster is lost, which is promised to be 15 seconds.
const (
	pingEvery = 3 * time.Second
	pingLimit = 7 * time.Second
	// loadGrace lets a page that needs nothing new from the cluster be drawn during an outage.
	loadGrace = time.Second
)

// outageError says that something could not be read because the cluster does not answer.
type outageError struct{ error }

func (e outageError) Unwrap() error { return e.error }

func isOutage(err error) bool {
	_, is := errors.AsType[outageError](err)
	return is
}

func pingCluster(ctx context.Context, cluster *kube.Cluster) error {
	ctx, cancel := context.WithTimeout(ctx, pingLimit)
	defer cancel()
	if err := ping.Server(ctx, cluster); err != nil {
		return outageError{err}
	}
	return nil
}

// blameOutage returns an [outageError] in place of an error if the cluster is lost. The error itself cannot tell, since a
// node that is down gives much the same.
func blameOutage(ctx context.Context, cluster *kube.Cluster, err error) error {
	switch class := op.ClassOf(err); {
	case err == nil, isOutage(err), class == op.Forbidden, class == op.NotFound, class == op.Invalid:
		return err
	}
	if lost := pingCluster(ctx, cluster); lost != nil {
		return lost
	}
	return err
}

// watchContact publishes a context that ends when the cluster is lost, and a new one when it is back. Other sources notice
// a silent loss only when their requests time out, and some make none.
func watchContact(ctx context.Context, caller *access.Caller, publish func(context.Context)) error {
	for ctx.Err() == nil {
		contact, lose := context.WithCancelCause(ctx)
		publish(contact)
		err := pingCluster(ctx, caller.Cluster)
		for err == nil && delay.For(ctx, pingEvery) {
			err = pingCluster(ctx, caller.Cluster)
		}
		lose(err)
		publish(contact)
		for err != nil && delay.For(ctx, pingEvery/3) {
			err = pingCluster(ctx, caller.Cluster)
		}
	}
	return nil
}

// loadUnlessLost gives up on a page that is left waiting for a lost cluster. A form is never given up on, since the user
// must learn what came of it.
func (v *visit) loadUnlessLost(load loader) (*page, error) {
	if v.request.Method == http.MethodPost {
		return load(v)
	}
	contact, err := observe(v, "contact", watchContact)
	if err != nil {
		return nil, err
	}
	whole := v.ctx
	loading, giveUp := context.WithCancelCause(whole)
	defer giveUp(nil)
	stop := context.AfterFunc(contact, func() {
		time.AfterFunc(loadGrace, func() { giveUp(context.Cause(contact)) })
	})
	defer stop()

	v.ctx = loading
	p, err := load(v)
	if cause := context.Cause(loading); isOutage(cause) {
		err = cause
	} else if v.lacking != nil {
		err = v.lacking
	}
	err = blameOutage(loading, v.caller.Cluster, err)
	v.ctx = whole
	if cause := context.Cause(contact); isOutage(cause) {
		v.markStale(cause.Error())
	}
	return p, err
}

// markStale has the page say that it may be out of date, and why. It ignores an empty reason.
func (v *visit) markStale(reason string) {
	if v.stale == "" {
		v.stale = sentence(reason)
	}
}

// contactPage has no content. A page that is not streamed listens to this one, to hear of an outage.
func contactPage(*visit) (*page, error) { return &page{template: "nothing"}, nil }
