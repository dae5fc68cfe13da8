package op

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/landfall-dev/landfall/internal/engine/canary"
	"github.com/landfall-dev/landfall/internal/k8s/canarycopy"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// Percentages are the steps of a canary. They are a flag's value too.
type Percentages []int

// Set adds the steps of a text such as "10,50" or "10%, 50%".
func (p *Percentages) Set(text string) error {
	for step := range strings.SplitSeq(text, ",") {
		percent, err := strconv.Atoi(strings.TrimSuffix(strings.TrimSpace(step), "%"))
		if err != nil {
			return errors.New("write whole percentages with commas between them, as in 10,50")
		}
		*p = append(*p, percent)
	}
	return nil
}

func (p *Percentages) String() string {
	steps := make([]string, len(*p))
	for i, percent := range *p {
		steps[i] = strconv.Itoa(percent)
	}
	return strings.Join(steps, ",")
}

// Type names the value in the help.
func (*Percentages) Type() string { return "percentages" }

func (o FollowOptions) validateCanary() error {
	if len(o.Canary) > 0 && !o.Waits() {
		return &OptionError{
			ForJSON:  "canary needs a verdict, so wait cannot be false",
			ForFlags: "--canary needs a verdict, so it cannot go with --wait=false",
		}
	}
	if err := canarycopy.CheckSteps(o.Canary); err != nil {
		return &OptionError{ForJSON: fmt.Sprintf("canary: %v", err), ForFlags: fmt.Sprintf("--canary: %v", err)}
	}
	return nil
}

// savingCanary returns a function that notes a canary in the checkpoint before it starts, or nil without a store.
func savingCanary(store CheckpointStore) func(canarycopy.Ref) error {
	if store == nil {
		return nil
	}
	return func(ref canarycopy.Ref) error {
		checkpoint := store.Load()
		checkpoint.Canary = &ref
		return store.Save(checkpoint)
	}
}

// RemoveCanary removes the copies that an earlier attempt at a request has left, even if the context has ended.
// It is for a caller that may not run the request again.
func RemoveCanary(ctx context.Context, cluster *kube.Cluster, earlier Checkpoint, progress Progress) {
	if earlier.Canary != nil {
		canary.Remove(ctx, cluster, *earlier.Canary, progress)
	}
}

// removeEarlierCanaries removes those beside the objects of a change by hand, unless its dry run says that it cannot be made.
func removeEarlierCanaries(ctx context.Context, cluster *kube.Cluster, ids []manifest.ID, isValid func() bool, report func(rollout.Event)) {
	for _, id := range ids {
		if id.GroupKind() != kinds.Deployment {
			continue
		}
		if id.Namespace == "" {
			id.Namespace = cluster.Namespace()
		}
		for _, found := range canary.Earlier(ctx, cluster, []manifest.ID{id}, "") {
			if isValid() {
				canary.RemoveEarlier(ctx, cluster, canarycopy.Ref{ID: found, Namespaces: []string{id.Namespace}}, report)
			}
		}
	}
}
