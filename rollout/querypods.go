package rollout

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/k8s/check"
	"github.com/landfall-dev/landfall/manifest"
)

// queryPods are the names that a query's $pods can stand for.
type queryPods struct {
	// changed are the pods of the workloads that the run changed, and replaced the pods that those had before it.
	changed, replaced []string
	all               []string
	// reused is the last pod that started in this run under a name from before it, and reusedAt when it did.
	reused   string
	reusedAt time.Time
}

// notePodsBeforeWrite keeps the names of the objects' pods, if a query may need them.
func (t *tracker) notePodsBeforeWrite(ids []manifest.ID) {
	if !slices.ContainsFunc(t.checks, check.Check.UsesPods) {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, id := range ids {
		object, _ := t.mirror.Get(id) // An object that cannot be read is reported when it is judged.
		if object == nil || t.byID[id] != nil {
			continue
		}
		t.podNamesBefore[id] = nil
		for _, container := range health.Judge(t.mirror.Snapshot(object)).Containers {
			t.podNamesBefore[id] = append(t.podNamesBefore[id], container.Pod)
		}
	}
}

func (t *tracker) queryPods() queryPods {
	ofChanged, ofAll := t.currentPods()
	pods := queryPods{changed: namesOf(ofChanged), all: namesOf(ofAll)}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, o := range t.objects {
		if !t.everChanged[o.ID] {
			continue
		}
		before := t.podNamesBefore[o.ID]
		pods.replaced = append(pods.replaced, before...)
		for _, container := range o.status.Containers {
			if !t.evaluator.predatesRun(container.Started) && container.Started.After(pods.reusedAt) && slices.Contains(before, container.Pod) {
				pods.reused, pods.reusedAt = container.Pod, container.Started
			}
		}
	}
	return pods
}

func namesOf(pods map[types.NamespacedName]manifest.ID) []string {
	var names []string
	for pod := range maps.Keys(pods) {
		names = append(names, pod.Name)
	}
	slices.Sort(names)
	return names
}

// askPrometheus asks about the new pods. A run that changed no workload, but perhaps their configuration, has all pods judged.
func (c *checker) askPrometheus(ctx context.Context) check.Answer {
	t := c.tracker
	pods := t.queryPods()
	if c.canary != nil {
		pods.all = append(pods.all, t.stablePods(c.canary)...)
		for _, pair := range c.canary.Pairs {
			pods.replaced = append(pods.replaced, t.activePods(pair.Original)...)
		}
	}
	if !c.UsesPods() || len(pods.changed) == 0 {
		return c.AskPrometheus(ctx, t.cluster, pods.all, time.Time{})
	}
	// A StatefulSet's new pod has the old one's name, so a range that reaches back before its start is about both.
	if span := c.LongestRange(); pods.reused != "" && span > 0 && t.cluster.Now().Before(pods.reusedAt.Add(span)) {
		summary := fmt.Sprintf("waits until its range of %s holds nothing of the earlier pod named %s", span, pods.reused)
		return check.Answer{Outcome: check.Early, Summary: summary}
	}
	answer := c.AskPrometheus(ctx, t.cluster, pods.changed, time.Time{})
	if !answer.IsEmpty || len(pods.changed) == len(pods.all) || time.Since(c.began) < t.policy.Patience {
		return answer
	}
	// One file of checks serves every deploy of a release, also one that changes only a workload that the query is not about.
	if len(pods.replaced) > 0 && !c.AskPrometheus(ctx, t.cluster, pods.replaced, t.evaluator.began).IsEmpty {
		return answer
	}
	ofAll := c.AskPrometheus(ctx, t.cluster, pods.all, time.Time{})
	if !ofAll.IsEmpty {
		warnf(c.stream, "check %s has no data for the changed workloads, nor had it before this run, so $pods stands for all pods", c)
	}
	return ofAll
}
