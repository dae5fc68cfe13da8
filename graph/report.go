package graph

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/testimony"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

const (
	// Only the worst problems get their logs, so that the requests do not grow with the objects.
	mostLogs      = 10
	evidenceLimit = 5 * time.Second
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
	key      string
	failures int32
}

type log struct {
	lines   []string
	warning string
	// withheld is set if the Secrets that the pod could have printed are not known.
	withheld bool
}

func runOf(finding health.Finding) run { return run{finding.Key, finding.Failures} }

func (r *reporter) report(ctx context.Context, d *drawing) *Graph {
	findings := d.findings()
	r.gather(ctx, d.subject, findings)
	g := &Graph{
		Verdict: d.verdict(), Info: d.subject.Info, Hooks: d.subject.hooks,
		Objects: make([]Node, len(d.nodes)), Edges: append([]Edge{}, d.edges...), Problems: make([]health.Problem, len(findings)),
	}
	for i, finding := range findings {
		if log := r.logs[runOf(finding)]; log != nil {
			finding.Logs = log.lines
			if log.warning != "" {
				d.warnf("%s", log.warning)
			}
		}
		g.Problems[i] = testimony.Redact(r.redactorFor(d.subject), finding.Problem)
	}
	for i, n := range d.nodes {
		g.Objects[i] = n.Node
		g.Objects[i].Reason = n.reason()
		// Only an operator writes free text into a status message.
		if health.IsCustom(n.ID.GroupKind()) {
			g.Objects[i].Message = r.redactorFor(d.subject).Text(n.Message)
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
}

// gather fetches the evidence for the containers' failures that it has not seen before.
func (r *reporter) gather(ctx context.Context, s *subject, findings []health.Finding) {
	ctx, cancel := context.WithTimeout(ctx, evidenceLimit)
	defer cancel()
	logs, fresh := map[run]*log{}, map[string][]health.Finding{}
	for _, finding := range findings {
		if finding.Source == nil || finding.Container == "" {
			continue
		}
		if logs[runOf(finding)] = r.logs[runOf(finding)]; logs[runOf(finding)] == nil || logs[runOf(finding)].withheld {
			logs[runOf(finding)] = &log{}
			fresh[finding.Source.Namespace] = append(fresh[finding.Source.Namespace], finding)
		}
	}
	r.logs = logs
	var fetching errgroup.Group
	fetches := 0
	for namespace, findings := range fresh {
		err := r.learnSecrets(ctx, r.redactorFor(s), namespace, findings)
		for _, finding := range findings {
			log := logs[runOf(finding)]
			if errors.Is(err, kube.ErrForbidden) {
				log.warning = fmt.Sprintf("may not list the Secrets %s: if a pod prints their values, they cannot be hidden", where(namespace))
			} else if err != nil {
				log.withheld, log.warning = true, fmt.Sprintf("logs are left out, since the Secrets that they may hold cannot be read: %v", err)
			}
			if finding.HasLog && !log.withheld && fetches < mostLogs {
				fetches++
				fetching.Go(func() error { log.fetch(ctx, r.cluster, finding); return nil })
			}
		}
	}
	_ = fetching.Wait() // a log that cannot be had leaves a warning
}

func (l *log) fetch(ctx context.Context, cluster *kube.Cluster, finding health.Finding) {
	var err error
	if l.lines, err = testimony.Log(ctx, cluster, finding); errors.Is(err, kube.ErrForbidden) {
		l.warning = fmt.Sprintf("may not read the logs of pods %s: failures are reported without them", where(finding.Source.Namespace))
	}
}

// learnSecrets reads, with one list, the Secrets that the failing pods could have printed.
func (r *reporter) learnSecrets(ctx context.Context, redactor *manifest.Redactor, namespace string, findings []health.Finding) error {
	used := map[manifest.ID]bool{}
	for _, finding := range findings {
		for _, id := range testimony.SecretsOf(finding.Source) {
			used[id] = true
		}
	}
	if len(used) == 0 {
		return nil
	}
	resource, err := r.cluster.Resource(ctx, secrets.WithVersion(""))
	if err != nil {
		return err
	}
	all, err := kube.List[unstructured.Unstructured](ctx, resource, namespace, withoutRecords)
	for _, secret := range all {
		if used[manifest.IDOf(secret)] {
			redactor.Add(secret)
		}
	}
	return err
}
