package graph

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/ruleset"
	"github.com/landfall-dev/landfall/manifest"
)

// Whoever can write a namespace's Secrets can store rules, and a viewer runs them. CEL's cost limit bounds only one
// evaluation, so the rules of a revision also share an allowance of time.
const (
	ruleTimeAtFirst = 2 * time.Second
	ruleTimeEachUse = time.Millisecond
	// A watch may spend one part in this many of its time on rules.
	ruleTimeShare = 20
)

// keptRules are the health rules of a revision. Each is compiled when an object first needs it.
type keptRules struct {
	all      []health.Rule
	index    ruleset.Index
	compiled map[string]compiledRule
	// shown holds the rules without the values of Secrets, once a graph has needed them.
	shown []health.Rule

	firstUsed time.Time
	uses      int
	spent     time.Duration
	// overspent stays set, so that a watch does not run such rules again.
	overspent bool
}

type compiledRule struct {
	// rules is nil if the rule does not compile, or there was no time left to try.
	rules *health.Rules
	err   error
}

func (k *keptRules) forKind(kind schema.GroupKind) (compiledRule, bool) {
	if k.index == nil {
		k.index, k.compiled = ruleset.NewIndex(k.all), map[string]compiledRule{}
	}
	rule, found := k.index.For(kind)
	compiled, known := k.compiled[rule.Kind]
	if found && !known {
		k.spend(func() { compiled.rules, compiled.err = health.CompileRules([]health.Rule{rule}) })
		k.compiled[rule.Kind] = compiled
	}
	return compiled, found
}

// spend does the work, unless the allowance is used up.
func (k *keptRules) spend(work func()) (done bool) {
	if k.overspent {
		return false
	}
	began := time.Now()
	if k.firstUsed.IsZero() {
		k.firstUsed = began
	}
	work()
	k.uses++
	k.spent += time.Since(began)
	k.overspent = k.spent > ruleTimeAtFirst+time.Duration(k.uses)*ruleTimeEachUse+time.Since(k.firstUsed)/ruleTimeShare
	return true
}

// redacted returns the rules to show. One may compare a field with a Secret's value.
func (k *keptRules) redacted(redactor *manifest.Redactor) []health.Rule {
	for _, rule := range k.all[len(k.shown):] {
		for _, text := range []*string{&rule.Healthy, &rule.Progressing, &rule.Failed, &rule.Suspended, &rule.Message} {
			*text = redactor.Text(*text)
		}
		k.shown = append(k.shown, rule)
	}
	return k.shown
}

// keeper names the release in a warning, since a listing has the warnings of many.
func (inv *inventory) keeper() string {
	if inv.Release == "" {
		return "its release"
	}
	return "release " + inv.Namespace + "/" + inv.Release
}

// ruleFor returns the viewer's or the revision's rules, whichever have one for a node. As in a verdict, a rule for a
// built-in kind is only for the manifest's own objects: one for Pod says nothing of a Deployment's pods.
func (d *drawing) ruleFor(n *node) (rules *health.Rules, isKept bool) {
	kind, inv := n.ID.GroupKind(), d.inventory
	if n.member == nil && !health.IsCustom(kind) {
		return nil, false
	}
	if inv.givenRules.Has(kind) {
		return inv.givenRules, false
	}
	kept, found := inv.keptRules.forKind(kind)
	switch {
	case !found:
		return nil, false
	case kept.err != nil:
		d.warnf("the health rule that %s keeps for %s does not compile, and is not used; apply a corrected one", inv.keeper(), kind)
		return nil, false
	case kind == kinds.Secret && n.Namespace != inv.Namespace:
		// Even a state tells something of the data, and the rule's author may have no right to this Secret.
		d.warnf("the health rule that %s keeps for Secrets is not used for those %s", inv.keeper(), where(n.Namespace))
		return nil, false
	}
	return kept.rules, true
}

// statusOf judges a node, by the user's rule if there is one.
func (d *drawing) statusOf(n *node, snapshot health.Snapshot) health.Status {
	rules, isKept := d.ruleFor(n)
	if rules == nil && !isKept {
		return health.Judge(snapshot)
	}
	n.hasRule, snapshot.Rules = true, rules
	if _, bare := n.object.(*metav1.PartialObjectMetadata); bare && n.member != nil {
		whole, err := d.view.whole(n.ID, n.APIVersion)
		if whole == nil || err != nil {
			return health.Status{State: health.Unknown, Message: "cannot be read"}
		}
		snapshot.Object = whole
	}
	var status health.Status
	judge := func() { status = health.Judge(snapshot) }
	if !isKept {
		judge()
	} else if !d.inventory.keptRules.spend(judge) {
		d.warnf("the health rules that %s keeps take too long to run: the objects that need them show as unknown", d.inventory.keeper())
		return health.Status{State: health.Unknown, Message: "its rule takes too long"}
	}
	if n.ID.GroupKind() == kinds.Secret {
		return withoutRuleText(n.ID, status)
	}
	return status
}

// withoutRuleText keeps only the state. A rule can rearrange a Secret's data so that no redactor would know it.
func withoutRuleText(id manifest.ID, status health.Status) health.Status {
	bare := health.Status{State: status.State, Message: fmt.Sprintf("%s by its rule", status.State)}
	if status.State == health.Failed {
		problem := health.Problem{
			Object: id, Severity: health.SeverityError, Class: health.Blocked, Reason: "RuleFailed", Message: "its rule says that it has failed",
		}
		bare.Findings = []health.Finding{{Problem: problem}}
	}
	return bare
}
