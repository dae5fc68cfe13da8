package rollout

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/k8s/podlogs"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

const (
	mostFetches = 8
	// A problem is shown without its log if that takes longer than logDelay. The report waits for up to evidenceLimit.
	logDelay      = time.Second
	evidenceLimit = 10 * time.Second
)

// evidence fetches a failed run's log as soon as it fails, because the pod may soon be gone,
// and the Secrets that the pod could have printed.
type evidence struct {
	cluster *kube.Cluster
	stream  *stream
	arrived func()
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
	slots   chan struct{}

	mu      sync.Mutex
	secrets map[manifest.ID]*fetch
	logs    map[string]*fetch // by pod and container
	// asked holds the findings whose Secrets have been asked for.
	asked map[occasion]bool
}

// occasion is one failure of one container, or one output of its probe.
type occasion struct {
	container, cause string
	failures         int32
}

type fetch struct {
	began time.Time
	done  chan struct{}
	// failed is set for a Secret that is worth asking for again, and unread if it may exist all the same.
	failed, unread bool
	// lines are those of the last run that had any, up to the one that failures counts.
	failures int32
	lines    []string
}

func (f *fetch) isDone() bool {
	select {
	case <-f.done:
		return true
	default:
		return false
	}
}

func newEvidence(ctx context.Context, cluster *kube.Cluster, stream *stream, arrived func()) *evidence {
	e := &evidence{cluster: cluster, stream: stream, arrived: arrived, slots: make(chan struct{}, mostFetches), secrets: map[manifest.ID]*fetch{}, logs: map[string]*fetch{}, asked: map[occasion]bool{}}
	e.ctx, e.stop = context.WithCancel(ctx)
	return e
}

func (e *evidence) close() {
	e.stop()
	e.running.Wait()
}

func logKey(finding health.Finding) string {
	return string(finding.Source.UID) + "/" + finding.Container
}

// gather starts what a finding needs, and reports whether it can be shown. The log of a container that has not
// failed is wanted only at the end.
func (e *evidence) gather(finding health.Finding) bool {
	secrets, log := e.start(finding, false)
	for _, secret := range secrets {
		if !secret.isDone() {
			return false
		}
	}
	return log == nil || log.isDone() || time.Since(log.began) > logDelay
}

func (e *evidence) await(ctx context.Context, findings []health.Finding) {
	ctx, cancel := context.WithTimeout(ctx, evidenceLimit)
	defer cancel()
	// A fetch that was under way can come back empty, if the container restarted and its log went meanwhile.
	if e.awaitFetches(ctx, findings); ctx.Err() == nil {
		e.awaitFetches(ctx, findings)
	}
}

// awaitFetches asks again for what is known to have come to nothing.
func (e *evidence) awaitFetches(ctx context.Context, findings []health.Finding) {
	var fetches []*fetch
	for _, finding := range findings {
		secrets, log := e.start(finding, true)
		if fetches = append(fetches, secrets...); log != nil {
			fetches = append(fetches, log)
		}
	}
	for _, fetch := range fetches {
		select {
		case <-fetch.done:
		case <-ctx.Done():
		}
	}
}

func (e *evidence) start(finding health.Finding, final bool) (secrets []*fetch, log *fetch) {
	if finding.Source == nil || finding.Container == "" {
		return nil, nil
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	now := occasion{logKey(finding), finding.Cause, finding.Failures}
	isNew := !e.asked[now]
	e.asked[now] = true
	for _, id := range podlogs.SecretsOf(finding.Source) {
		if previous := e.secrets[id]; previous == nil || previous.isDone() && previous.failed && (final || isNew) {
			e.secrets[id] = e.launch(&fetch{}, func(ctx context.Context, f *fetch) { e.readSecret(ctx, f, id) })
		}
		secrets = append(secrets, e.secrets[id])
	}
	if !finding.HasLog || finding.Failures == 0 && !final {
		return secrets, nil
	}
	previous := e.logs[logKey(finding)]
	if previous == nil || previous.failures < finding.Failures || final && previous.isDone() && len(previous.lines) == 0 {
		next := &fetch{failures: finding.Failures}
		if previous != nil {
			next.lines = previous.lines
		}
		e.logs[logKey(finding)] = e.launch(next, func(ctx context.Context, f *fetch) { e.readLog(ctx, f, finding) })
	}
	return secrets, e.logs[logKey(finding)]
}

func (e *evidence) launch(f *fetch, read func(context.Context, *fetch)) *fetch {
	f.began, f.done = time.Now(), make(chan struct{})
	e.running.Go(func() {
		e.slots <- struct{}{}
		ctx, cancel := context.WithTimeout(e.ctx, evidenceLimit)
		read(ctx, f)
		cancel()
		<-e.slots
		close(f.done)
		e.arrived()
	})
	return f
}

// A Secret that is missing now is asked for again at the next finding, as the pod may have got it since.
func (e *evidence) readSecret(ctx context.Context, f *fetch, id manifest.ID) {
	secret, err := get(ctx, e.cluster, id)
	switch {
	case err == nil:
		e.stream.redactor.Add(secret)
	case errors.Is(err, kube.ErrForbidden):
		f.unread = true
		e.warnf("may not read %s in namespace %s to hide its values: the output of a pod that uses it is withheld", id.Short(), id.Namespace)
	default:
		if f.failed, f.unread = true, !errors.Is(err, kube.ErrNotFound); f.unread && e.ctx.Err() == nil {
			e.warnf("could not read %s in namespace %s to hide its values: the output of a pod that uses it is withheld", id.Short(), id.Namespace)
		}
	}
}

func (e *evidence) readLog(ctx context.Context, f *fetch, finding health.Finding) {
	lines, err := podlogs.Log(ctx, e.cluster, finding)
	if apierrors.IsForbidden(err) {
		e.warnf("may not read the logs of pods in namespace %s: failures are reported without them", finding.Source.Namespace)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(lines) > 0 {
		f.lines = lines
	}
}

func (e *evidence) warnf(format string, args ...any) {
	e.stream.send(Event{Type: EventWarning, Message: fmt.Sprintf(format, args...)})
}

// attach returns a finding's problem with its log, still to be redacted. If that cannot be done for want of a
// Secret, the problem holds nothing that the container wrote.
func (e *evidence) attach(finding health.Finding) health.Problem {
	problem := finding.Problem
	if finding.Source == nil || finding.Container == "" {
		return problem
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, id := range podlogs.SecretsOf(finding.Source) {
		secret := e.secrets[id]
		if secret == nil || !secret.isDone() || secret.unread || secret.failed && podlogs.Requires(finding.Source, id) {
			return finding.WithoutOutput().Problem
		}
	}
	if log := e.logs[logKey(finding)]; log != nil && finding.HasLog {
		problem.Logs = log.lines
	}
	return problem
}
