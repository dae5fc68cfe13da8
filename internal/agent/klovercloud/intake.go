package klovercloud

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/sync/semaphore"

	"github.com/landfall-dev/landfall/internal/agent/job"
	"github.com/landfall-dev/landfall/internal/app/events/sink"
	"github.com/landfall-dev/landfall/internal/app/op"
)

const (
	pullEvery = 500 * time.Millisecond
	// shutdownGrace is how long a stopping agent tries to store the jobs that it has been handed.
	shutdownGrace = 10 * time.Second
	// mostArriving bounds the inbound bodies that are being read at once.
	mostArriving = 8
)

func (b *Bridge) pull(ctx context.Context) {
	// KloverCloud hands each job out only once. So a pull that has begun goes on after ctx ends, or its jobs would be lost.
	storing, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(shutdownGrace, cancel) })()
	ticker := time.NewTicker(pullEvery)
	defer ticker.Stop()
	var warnedAt time.Time
	for registered := false; ctx.Err() == nil; {
		var err error
		if !registered {
			err = b.service.post(ctx, "/agents", b.registration)
			registered = err == nil || errors.Is(err, sink.ErrRefused)
		} else {
			err = b.pullOnce(storing)
		}
		if err != nil && ctx.Err() == nil && time.Since(warnedAt) > time.Minute {
			warnedAt = time.Now()
			b.log.Warn("a call to KloverCloud failed", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
	}
}

func (b *Bridge) pullOnce(ctx context.Context) error {
	free := b.pullSize - b.jobs.Unfinished(jobType)
	if free <= 0 {
		return nil
	}
	path := fmt.Sprintf("/process_life_cycle_events?count=%d&agent=%s", free, url.QueryEscape(b.name))
	body, err := b.service.call(ctx, http.MethodGet, path, nil)
	if err != nil {
		return err
	}
	var answer struct{ Data []json.RawMessage }
	if json.Unmarshal(body, &answer) != nil {
		return errors.New("GET /process_life_cycle_events: the answer's data is not a list")
	}
	for _, payload := range answer.Data {
		for key := rand.Text(); ; time.Sleep(pullEvery) {
			_, err = b.submit(ctx, payload, key)
			if err == nil {
				break
			}
			b.log.Error("cannot store a job from KloverCloud", "process", referenceOf(payload)[refProcess], "error", err)
			if ctx.Err() != nil {
				break
			}
		}
	}
	return nil
}

// submit stores a job even if its payload is invalid. KloverCloud must hear that it failed, and only a stored job is
// reported.
func (b *Bridge) submit(ctx context.Context, payload json.RawMessage, key string) (job.Job, error) {
	task := job.Task{Type: jobType, Target: "descriptors", Payload: payload}
	if w, err := readWork(payload); err == nil {
		task.Namespace = w.Namespace
		for _, object := range w.objects {
			task.Touches = append(task.Touches, object.ID())
		}
		if w.Name != "" {
			task.Target = w.target.Short()
			task.Touches = append(task.Touches, w.target)
		}
	}
	return b.jobs.SubmitTask(ctx, b.caller, task, job.Submission{Key: key, Reference: referenceOf(payload)})
}

func (b *Bridge) inbound() http.Handler {
	arriving := semaphore.NewWeighted(mostArriving)
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if !b.isValidToken(request.Header.Get("token")) {
			reply(w, http.StatusUnauthorized, "the header token must hold a valid JWT")
			return
		}
		if !arriving.TryAcquire(1) {
			reply(w, http.StatusTooManyRequests, "too many jobs are arriving at once")
			return
		}
		accepted, status, err := b.receive(w, request)
		arriving.Release(1)
		if err != nil {
			reply(w, status, err.Error())
			return
		}
		switch ended, err := b.jobs.Follow(request.Context(), b.caller, accepted.ID, 0, func(job.Progress) error { return nil }); {
		case err != nil:
			reply(w, http.StatusServiceUnavailable, "the job is stored and will be reported, but its end was not seen")
		case ended.State != job.Succeeded:
			reply(w, http.StatusBadRequest, summaryOf(ended))
		default:
			reply(w, http.StatusOK, summaryOf(ended))
		}
	})
}

func (b *Bridge) receive(w http.ResponseWriter, request *http.Request) (accepted job.Job, status int, err error) {
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(time.Minute)) // not every writer has deadlines
	payload, err := io.ReadAll(http.MaxBytesReader(w, request.Body, job.MostBytes))
	_ = http.NewResponseController(w).SetReadDeadline(time.Time{})
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return accepted, http.StatusRequestEntityTooLarge, job.ErrTooLarge
	} else if err != nil || !json.Valid(payload) {
		return accepted, http.StatusBadRequest, errors.New("the body is not JSON")
	}
	accepted, err = b.submit(request.Context(), payload, "")
	if op.ClassOf(err) == op.QueueFull {
		return accepted, http.StatusTooManyRequests, err
	}
	return accepted, http.StatusServiceUnavailable, err
}

func (b *Bridge) isValidToken(token string) bool {
	if b.publicKey == nil {
		return false
	}
	key := func(*jwt.Token) (any, error) { return b.publicKey, nil }
	_, err := jwt.Parse(token, key, jwt.WithValidMethods([]string{"RS256", "RS384", "RS512"}))
	return err == nil
}

func reply(w http.ResponseWriter, status int, message string) {
	body := map[string]any{"_metadata": nil, "data": "", "status": "error", "message": message}
	if status == http.StatusOK {
		body["status"] = "success"
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client has gone
}
