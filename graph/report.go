package graph

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/k8s/podlogs"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

const (
	// Only the worst problems get their logs, so that the requests do not grow with the objects.
	mostLogs      = 10
	evidenceLimit = 10 * time.Second
	// A watch asks again this long after a log could not be had.
	logRetry = 30 * time.Second
)

// reporter turns the drawings of one subject into graphs: it adds logs, and takes out the values of Secrets.
type reporter struct {
	cluster *kube.Cluster
	// redactor is nil until there is text to redact.
	redactor *manifest.Redactor
	// logs are kept by run, so that a watch fetches each once.
	logs map[run]*log
}

type run struct {
	pod       types.UID
	container string
	failures  int32
	// trouble tells a probe that fails from what held the container up before, when its Secret may have been missing.
	trouble string
}

type log struct {
	lines   []string
	warning string
	// withheld is set if the values of a Secret that the pod uses are not known.
	withheld bool
	// retry is zero unless fetching it failed in a way that may pass.
	retry time.Time
}

func runOf(finding health.Finding) run {
	if finding.Source == nil {
		return run{}
	}
	return run{finding.Source.UID, finding.Container, finding.Failures, finding.Key}
}

func (r *reporter) report(ctx context.Context, d *drawing) *Graph {
	findings := d.findings()
	r.gather(ctx, d.subject, findings)
	g := &Graph{
		Verdict: d.verdict(), Info: d.subject.Info, Hooks: d.subject.hooks,
		Objects: make([]Node, len(d.nodes)), Edges: append([]Edge{}, d.edges...), Problems: make([]health.Problem, len(findings)),
	}
	for i, finding := range findings {
		if log := r.logs[runOf(finding)]; log != nil {
			if finding.Logs = log.lines; log.withheld {
				finding = finding.WithoutOutput()
			}
			if log.warning != "" {
				d.warnf("%s", log.warning)
			}
		}
		// The graph's own findings have no key. They are made of names, which a Secret that holds "web" must not spoil.
		if g.Problems[i] = finding.Problem; finding.Key != "" {
			g.Problems[i] = podlogs.Redact(r.redactorFor(d.subject), finding.Problem)
		}
	}
	for i, n := range d.nodes {
		g.Objects[i] = n.Node
		g.Objects[i].Reason = n.reason()
		// Only an operator writes free text into a status message.
		if health.IsCustom(n.ID.GroupKind()) {
			g.Objects[i].Message = r.redactorFor(d.subject).Text(n.Message)
		}
		if n.member != nil && n.member.incidental {
			g.Objects[i].Message = strings.TrimPrefix(g.Objects[i].Message+"; not in this revision's manifest", "; ")
		}
	}
	g.Drift, g.Warnings = d.drift, d.warnings
	return g
}

func (r *reporter) redactorFor(s *subject) *manifest.Redactor {
	if r.redactor == nil {
		r.redactor = &manifest.Redactor{}
		s.conceal(r.redactor)
	}
	return r.redactor
}

func (s *subject) conceal(redactor *manifest.Redactor) {
	for _, m := range slices.Concat(s.members, s.hookObjects) {
		redactor.Add(m.content)
	}
	if s.concealValues != nil {
		s.concealValues(redactor)
	}
}

// gather fetches the evidence for the containers' failures that it has not seen before.
func (r *reporter) gather(ctx context.Context, s *subject, findings []health.Finding) {
	ctx, cancel := context.WithTimeout(ctx, evidenceLimit)
	defer cancel()
	logs, fresh := map[run]*log{}, map[string][]health.Finding{}
	for _, finding := range findings {
		if finding.Source == nil || finding.Container == "" || logs[runOf(finding)] != nil {
			continue
		}
		known := r.logs[runOf(finding)]
		if known == nil || !known.retry.IsZero() && time.Now().After(known.retry) {
			known = &log{}
			fresh[finding.Source.Namespace] = append(fresh[finding.Source.Namespace], finding)
		}
		logs[runOf(finding)] = known
	}
	r.logs = logs
	var fetching errgroup.Group
	fetches := 0
	for namespace, findings := range fresh {
		learnt, err := r.learnSecrets(ctx, r.redactorFor(s), namespace, findings)
		for _, finding := range findings {
			log := logs[runOf(finding)]
			log.withheld = slices.ContainsFunc(podlogs.SecretsOf(finding.Source), func(id manifest.ID) bool {
				return err != nil || !learnt[id] && podlogs.Requires(finding.Source, id)
			})
			switch {
			case log.withheld && errors.Is(err, kube.ErrForbidden):
				log.warning = fmt.Sprintf("may not list the Secrets %s to hide their values: the output of a pod that uses one is withheld", where(namespace))
			case log.withheld && err != nil:
				log.retry, log.warning = time.Now().Add(logRetry), fmt.Sprintf("the output of pods is withheld, since the Secrets that it may hold cannot be read: %v", err)
			case log.withheld:
				log.retry = time.Now().Add(logRetry) // the graph itself reports the missing Secret
			case finding.HasLog && fetches < mostLogs:
				fetches++
				fetching.Go(func() error { log.fetch(ctx, r.cluster, finding); return nil })
			}
		}
	}
	_ = fetching.Wait() // a problem stands without its log
}

func (l *log) fetch(ctx context.Context, cluster *kube.Cluster, finding health.Finding) {
	var err error
	if l.lines, err = podlogs.Log(ctx, cluster, finding); errors.Is(err, kube.ErrForbidden) {
		l.warning = fmt.Sprintf("may not read the logs of pods %s: failures are reported without them", where(finding.Source.Namespace))
	} else if len(l.lines) == 0 && err != nil {
		l.retry = time.Now().Add(logRetry)
	}
}

// learnSecrets reads, with one list, the Secrets that the failing pods could have printed, and returns those that it found.
func (r *reporter) learnSecrets(ctx context.Context, redactor *manifest.Redactor, namespace string, findings []health.Finding) (map[manifest.ID]bool, error) {
	used, learnt := map[manifest.ID]bool{}, map[manifest.ID]bool{}
	for _, finding := range findings {
		for _, id := range podlogs.SecretsOf(finding.Source) {
			used[id] = true
		}
	}
	if len(used) == 0 {
		return learnt, nil
	}
	resource, err := r.cluster.Resource(ctx, secrets.WithVersion(""))
	if err != nil {
		return nil, err
	}
	all, err := kube.List[unstructured.Unstructured](ctx, resource, namespace, withoutRecords)
	for _, secret := range all {
		if id := manifest.IDOf(secret); used[id] {
			redactor.Add(secret)
			learnt[id] = true
		}
	}
	return learnt, err
}
