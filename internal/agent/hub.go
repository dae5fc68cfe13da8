package agent

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"time"

	"github.com/landfall-dev/landfall/internal/agent/access"
	"github.com/landfall-dev/landfall/internal/agent/job"
	"github.com/landfall-dev/landfall/internal/app/events/journal"
	"github.com/landfall-dev/landfall/internal/base/delay"
	"github.com/landfall-dev/landfall/kube"
)

// hubKey is the entry in a job's Reference that holds the idempotency key of its NATS message.
const hubKey = "natsKey"

// hub takes the jobs that are addressed to this cluster over NATS.
type hub struct {
	agent   *Agent
	mailbox *journal.Mailbox
	caller  *access.Caller
	// validKey matches the keys that are safe to use as one token of a NATS subject.
	validKey *regexp.Regexp
}

func (a *Agent) openHub(ctx context.Context) (h *hub, err error) {
	h = &hub{agent: a, validKey: regexp.MustCompile(`^[A-Za-z0-9_-]{1,128}$`)}
	h.caller, err = a.As(*a.options.HubIdentity)
	if err != nil {
		return nil, err
	}
	h.mailbox, err = a.journal.Mailbox(ctx)
	return h, err
}

func (h *hub) run(ctx context.Context) {
	for ctx.Err() == nil {
		if err := h.mailbox.Take(ctx, func(letter journal.Letter) error { return h.accept(ctx, letter) }); err != nil && ctx.Err() == nil {
			h.agent.options.Log.Warn("cannot take a job from NATS; trying again", "error", err)
			delay.For(ctx, time.Second)
		}
	}
}

// accept returns an error only if a later try may succeed.
func (h *hub) accept(ctx context.Context, letter journal.Letter) error {
	accepted, err := h.submit(ctx, letter)
	if err == nil && accepted.State.IsFinal() {
		return h.report(ctx, accepted) // the sender asks again, perhaps because it missed the answer
	} else if err == nil {
		return nil
	}
	if holdsForAll(err) {
		return err
	}
	if !h.validKey.MatchString(letter.Key) {
		letter.Key = "invalid-key"
	}
	h.agent.options.Log.Warn("refused a job from NATS", "key", letter.Key, "reason", job.FailureOf(err).Reason)
	now := time.Now().UTC()
	return h.report(ctx, job.Job{
		Cluster: h.agent.Cluster(), Submitter: h.caller.Name, Reference: map[string]string{hubKey: letter.Key},
		State: job.Failed, Accepted: now, Ended: now, Error: job.FailureOf(err),
	})
}

// holdsForAll reports whether the next letter would fail as well. Letters are taken one at a time, so one that the
// cluster will never answer for, must not be tried again.
func holdsForAll(err error) bool {
	if _, planning := errors.AsType[job.PlanError](err); planning {
		return errors.Is(err, kube.ErrUnreachable)
	}
	status := problemOf(err).Status
	return status == http.StatusServiceUnavailable || status == http.StatusTooManyRequests
}

func (h *hub) submit(ctx context.Context, letter journal.Letter) (job.Job, error) {
	if !h.validKey.MatchString(letter.Key) {
		return job.Job{}, fmt.Errorf("%w: a key has at most 128 letters, digits, hyphens and underscores", kube.ErrInvalid)
	}
	var spec job.Spec
	decoder := json.NewDecoder(bytes.NewReader(letter.Body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&spec); err != nil {
		return job.Job{}, fmt.Errorf("%w: %v", kube.ErrInvalid, err)
	}
	submission := job.Submission{Key: "nats " + letter.Unique, Reference: map[string]string{hubKey: letter.Key}}
	return h.agent.Jobs.Submit(ctx, h.caller, spec, submission)
}

// report publishes an ended job to NATS, if it was submitted over NATS.
func (h *hub) report(ctx context.Context, ended job.Job) error {
	key := ended.Reference[hubKey]
	if key == "" {
		return nil
	}
	body, _ := json.Marshal(ended) // a job is plain data
	if len(body) > h.mailbox.MostBytes() {
		ended.Result = nil
		if ended.Error != nil {
			ended.Error = &job.Failure{Reason: ended.Error.Reason, Message: ended.Error.Message[:min(len(ended.Error.Message), 4096)]}
		}
		body, _ = json.Marshal(ended)
	}
	return h.mailbox.Answer(ctx, key, fmt.Sprint(ended.ID, ended.Accepted.UnixNano()), body)
}
