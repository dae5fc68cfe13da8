package graph

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/engine/conceal"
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

// reporter turns the drawings of one inventory into graphs: it adds logs, and takes out the values of Secrets.
type reporter struct {
	cluster *kube.Cluster
	// recorded is nil until there is text to redact. secrets, by namespace, are read only for a pod's output or for drift.
	recorded *recordedSecrets
	secrets  map[string]*conceal.Secrets
	// lastDrift is the drift that the secrets were last read for.
	lastDrift []driftedField
	// logs are kept by run, so that a watch fetches each once.
	logs map[run]*log
}

// run identifies one problem of one run of a container.
type run struct {
	pod       types.UID
	container string
	failures  int32
	// problem is the finding's key. A failing probe must not reuse the entry of an earlier problem of the same run,
	// whose output may have been withheld because a Secret was still missing.
	problem string
}

// log is a container's last lines, or the reason why they cannot be shown.
type log struct {
	lines   []string
	warning string
	// withheld is set if the values of a Secret that the pod uses are not known.
	withheld bool
	// retry is when to fetch the log again. It is zero unless the fetch ended with an error that may pass.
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
	r.gather(ctx, d, findings)
	driftErr := r.learnForDrift(ctx, d)
	hide := sync.OnceValue(func() conceal.Concealer { return r.concealer(d) })
	g := &Graph{
		Verdict: d.verdict(), Info: d.inventory.Info, UnderWay: d.inventory.run == runUnderWay, Hooks: d.inventory.hooks,
		Objects: make([]Node, len(d.nodes)), Edges: append([]Edge{}, d.edges...), Problems: make([]health.Problem, len(findings)),
	}
	for i, finding := range findings {
		if log := r.logs[runOf(finding)]; log != nil {
			finding.Logs = log.lines
			if log.withheld {
				finding = finding.WithoutOutput()
			}
			if log.warning != "" {
				d.warnf("%s", log.warning)
			}
		}
		// The findings that the graph itself adds have no key, and are not redacted. They hold only names, which
		// would be lost if a Secret happened to hold a value such as "web".
		g.Problems[i] = finding.Problem
		if finding.Key != "" {
			g.Problems[i] = podlogs.RedactWith(hide().Message, hide().Text, finding.Problem)
		}
	}
	for i, n := range d.nodes {
		g.Objects[i] = n.Node
		g.Objects[i].Reason = n.reason()
		// Only an operator or a rule writes free text into a status message.
		if health.IsCustom(n.ID.GroupKind()) || n.hasRule {
			g.Objects[i].Message = hide().Text(n.Message)
		}
		if n.member != nil && n.member.leftover {
			g.Objects[i].Message = strings.TrimPrefix(g.Objects[i].Message+"; not in this revision's manifest", "; ")
		}
	}
	if kept := &d.inventory.keptRules; len(kept.all) > 0 {
		g.HealthRules = kept.redacted(&r.secretsOf(d.inventory).own)
	}
	if d.drift != nil {
		g.Drift, g.DriftUnchecked = d.shownDrift(hide, driftErr), d.unchecked
	}
	g.Warnings = d.warnings
	return g
}

// gather fetches the evidence for the containers' failures that it has not seen before.
func (r *reporter) gather(ctx context.Context, d *drawing, findings []health.Finding) {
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
	if len(fresh) == 0 {
		return
	}
	revisionsErr := r.learnRevisions(ctx, d)
	var fetching errgroup.Group
	fetches := 0
	for namespace, findings := range fresh {
		secrets := r.secretsIn(namespace)
		err := cmp.Or(revisionsErr, secrets.ReadLive(ctx, r.cluster))
		for _, finding := range findings {
			log := logs[runOf(finding)]
			log.withheld = revisionsErr != nil || slices.ContainsFunc(podlogs.SecretsOf(finding.Source), func(id manifest.ID) bool {
				return err != nil || !secrets.HasSeen(id.Name) && podlogs.Requires(finding.Source, id)
			})
			switch {
			case log.withheld && errors.Is(err, kube.ErrForbidden):
				log.warning = fmt.Sprintf("may not list the Secrets %s to hide their values: "+
					"the output of a pod that uses one is withheld", where(namespace))
			case log.withheld && err != nil:
				log.retry = time.Now().Add(logRetry)
				log.warning = fmt.Sprintf("the output of pods is withheld, since the Secrets that it may hold cannot be read: %v", err)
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
	l.lines, err = podlogs.Log(ctx, cluster, finding)
	if errors.Is(err, kube.ErrForbidden) {
		l.warning = fmt.Sprintf("may not read the logs of pods %s: failures are reported without them", where(finding.Source.Namespace))
	} else if len(l.lines) == 0 && err != nil {
		l.retry = time.Now().Add(logRetry)
	}
}
