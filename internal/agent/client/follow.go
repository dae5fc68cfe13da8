package client

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/landfall-dev/landfall/internal/agent/job"
	"github.com/landfall-dev/landfall/rollout"
)

const (
	// idleTimeout is how long a stream may be silent. It is several times the interval of the agent's keep-alives.
	idleTimeout = 45 * time.Second
	// cancelTime is how long an interrupted run waits to hear how its job ended.
	cancelTime = 20 * time.Second
)

// Run submits a job and follows it to its end, through lost connections and restarts of the agent.
// If the context ends first, the job is cancelled.
func (c *Client) Run(ctx context.Context, spec job.Spec, progress func(rollout.Event)) (job.Job, error) {
	accepted, err := c.Submit(ctx, spec)
	if err != nil {
		return accepted, err
	}
	f := &follower{Client: c, id: accepted.ID, progress: progress}
	err = f.follow(ctx)
	if ctx.Err() != nil && err != nil {
		cancelling, cancel := context.WithTimeout(context.WithoutCancel(ctx), cancelTime)
		defer cancel()
		err = c.Cancel(cancelling, f.id)
		if err == nil {
			err = f.follow(cancelling)
		}
	}
	if err != nil {
		return accepted, lostSight("job "+f.id, err)
	}
	return f.ended, nil
}

type follower struct {
	*Client
	id, lastEvent string
	progress      func(rollout.Event)
	ended         job.Job
}

func (f *follower) follow(ctx context.Context) error {
	for f.ended.ID == "" {
		if err := retry(ctx, outage, func() error { return f.read(ctx) }); err != nil {
			return err
		}
	}
	return nil
}

// read follows one connection. If that brought events or lasted a while, it returns nil even if the connection was
// cut, so that the time limit for retries starts afresh.
func (f *follower) read(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	watchdog := time.AfterFunc(idleTimeout, cancel)
	defer watchdog.Stop()
	header := http.Header{}
	began := time.Now()
	before := f.lastEvent
	if before != "" {
		header.Set("Last-Event-ID", before)
	}
	body, err := f.send(ctx, http.MethodGet, "/jobs/"+url.PathEscape(f.id)+"/events", header, nil)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, mostAnswer)
	for fields := map[string]string{}; lines.Scan(); watchdog.Reset(idleTimeout) {
		if name, value, _ := bytes.Cut(lines.Bytes(), []byte(": ")); len(name) > 0 {
			fields[string(name)] = string(value)
			continue
		}
		if err := f.take(fields); err != nil || f.ended.ID != "" {
			return err
		}
		clear(fields)
	}
	if f.lastEvent != before || time.Since(began) > idleTimeout/4 {
		return nil
	}
	return transientError{error: errors.New("the agent ended the stream"), reached: true}
}

func (f *follower) take(fields map[string]string) error {
	data := []byte(fields["data"])
	switch fields["event"] {
	case "progress":
		var event rollout.Event
		if err := json.Unmarshal(data, &event); err != nil {
			return err
		}
		f.lastEvent = fields["id"]
		f.progress(event)
	case "result":
		return json.Unmarshal(data, &f.ended)
	case "error":
		return refusal(0, data)
	}
	return nil
}
