package rollout

import (
	"context"
	"errors"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/k8s/podlogs"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

const (
	parallelFetches = 8
	// A problem is shown without its log if that takes longer than logDelay. The report waits for up to evidenceLimit.
	logDelay      = time.Second
	evidenceLimit = 10 * time.Second
)

// evidence fetches a container's log as soon as the container fails, because its pod may soon be gone.
// It also fetches the Secrets that the pod uses, so that the reporter can take their values out of the log.
type evidence struct {
	cluster  *kube.Cluster
	reporter reporter
	// onFetched is called whenever a fetch has ended.
	onFetched func()
	ctx       context.Context
	stop      context.CancelFunc
	running   sync.WaitGroup
	slots     chan struct{}

	mu      sync.Mutex
	secrets map[manifest.ID]*fetch
	logs    map[string]*fetch // by pod and container
	// asked holds the findings whose Secrets have been asked for.
	asked map[occurrence]bool
}

// occurrence is one failure of one container, or one output of its probe.
type occurrence struct {
	container, cause string
	failures         int32
}

// fetch is one request for a Secret or a log.
type fetch struct {
	began time.Time
	done  chan struct{}
	// retry is set for a Secret that is worth asking for again.
	retry bool
	// unread is set for a Secret that may exist, but could not be read.
	unread bool
	// failures is how many failed starts the container had when its log was asked for.
	failures int32
	// lines are the log of the latest of those runs that wrote anything.
	lines []string
}

func (f *fetch) isDone() bool {
	select {
	case <-f.done:
		return true
	default:
		return false
	}
}

func newEvidence(ctx context.Context, cluster *kube.Cluster, reporter reporter, onFetched func()) *evidence {
	e := &evidence{
		cluster:   cluster,
		reporter:  reporter,
		onFetched: onFetched,
		slots:     make(chan struct{}, parallelFetches),
		secrets:   map[manifest.ID]*fetch{},
		logs:      map[string]*fetch{},
		asked:     map[occurrence]bool{},
	}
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

// gather starts the fetches that a finding needs, and reports whether it can be shown. The log of a container that has not
// failed is fetched only for the result.
func (e *evidence) gather(finding health.Finding) bool {
	secrets, log := e.start(finding, false)
	for _, secret := range secrets {
		if !secret.isDone() {
			return false
		}
	}
	return log == nil || log.isDone() || time.Since(log.began) > logDelay
}

// await waits for the evidence of the findings in a result.
func (e *evidence) await(ctx context.Context, findings []health.Finding) {
	ctx, cancel := context.WithTimeout(ctx, evidenceLimit)
	defer cancel()
	e.awaitFetches(ctx, findings)
	// A fetch that was already under way comes back empty if the container restarted and lost its log meanwhile.
	if ctx.Err() == nil {
		e.awaitFetches(ctx, findings)
	}
}

// awaitFetches repeats the fetches that have failed or come back empty, and waits for all of them.
func (e *evidence) awaitFetches(ctx context.Context, findings []health.Finding) {
	var fetches []*fetch
	for _, finding := range findings {
		secrets, log := e.start(finding, true)
		fetches = append(fetches, secrets...)
		if log != nil {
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

// start returns the fetches of a finding, and starts those that are missing. final is set if the finding is for a result.
func (e *evidence) start(finding health.Finding, final bool) (secrets []*fetch, log *fetch) {
	if finding.Source == nil || finding.Container == "" {
		return nil, nil
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	current := occurrence{logKey(finding), finding.Cause, finding.Failures}
	isNew := !e.asked[current]
	e.asked[current] = true
	for _, id := range podlogs.SecretsOf(finding.Source) {
		if previous := e.secrets[id]; previous == nil || previous.isDone() && previous.retry && (final || isNew) {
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
	f.began = time.Now()
	f.done = make(chan struct{})
	e.running.Go(func() {
		e.slots <- struct{}{}
		ctx, cancel := context.WithTimeout(e.ctx, evidenceLimit)
		read(ctx, f)
		cancel()
		<-e.slots
		close(f.done)
		e.onFetched()
	})
	return f
}

// readSecret marks a missing Secret to be asked for again at the next finding, because it may have been created by then.
func (e *evidence) readSecret(ctx context.Context, f *fetch, id manifest.ID) {
	const withheld = "%s in namespace %s to hide its values: the output of a pod that uses it is withheld"
	secret, err := get(ctx, e.cluster, id)
	switch {
	case err == nil:
		e.reporter.conceal(secret)
	case errors.Is(err, kube.ErrForbidden):
		f.unread = true
		warnf(e.reporter, "may not read "+withheld, id.Short(), id.Namespace)
	default:
		f.retry = true
		f.unread = !errors.Is(err, kube.ErrNotFound)
		if f.unread && e.ctx.Err() == nil {
			warnf(e.reporter, "could not read "+withheld, id.Short(), id.Namespace)
		}
	}
}

func (e *evidence) readLog(ctx context.Context, f *fetch, finding health.Finding) {
	lines, err := podlogs.Log(ctx, e.cluster, finding)
	if apierrors.IsForbidden(err) {
		warnf(e.reporter, "may not read the logs of pods in namespace %s: failures are reported without them", finding.Source.Namespace)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(lines) > 0 {
		f.lines = lines
	}
}

// attach returns a finding's problem with its log, still to be redacted. If a Secret that the pod uses could not be
// read, redaction is impossible, and so the problem holds nothing that the container wrote.
func (e *evidence) attach(finding health.Finding) health.Problem {
	problem := finding.Problem
	if finding.Source == nil || finding.Container == "" {
		return problem
	}
	if !e.canRedact(finding.Source) {
		return finding.WithoutOutput().Problem
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if log := e.logs[logKey(finding)]; log != nil && finding.HasLog {
		problem.Logs = log.lines
	}
	return problem
}

// canRedact reports whether the values of all Secrets that a pod could print are known.
func (e *evidence) canRedact(pod *corev1.Pod) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, id := range podlogs.SecretsOf(pod) {
		secret := e.secrets[id]
		if secret == nil || !secret.isDone() || secret.unread || secret.retry && podlogs.Requires(pod, id) {
			return false
		}
	}
	return true
}
