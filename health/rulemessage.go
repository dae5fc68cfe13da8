package health

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/internal/base/ellipsis"
	"github.com/landfall-dev/landfall/manifest"
)

// maxRuleMessage is the longest message that Kubernetes allows a condition.
const maxRuleMessage = 32 << 10

var errWithheld = errors.New("the error is withheld, because it may quote the Secret")

// finalConditions say that a controller has given up, so that a failure beside one of them is certain.
var finalConditions = [][2]string{{"Stalled", "True"}, {"Failed", "True"}, {"Succeeded", "False"}}

// ruleMessage is the controller's account of a state. It has a kind and a status if it is a condition.
type ruleMessage struct{ kind, status, reason, message string }

func newRuleMessage(fields map[string]string) ruleMessage {
	message := ellipsis.After(strings.TrimSpace(cmp.Or(fields["message"], fields[""])), maxRuleMessage)
	return ruleMessage{fields["type"], fields["status"], fields["reason"], message}
}

func (m ruleMessage) text() string { return cmp.Or(m.message, m.reason) }

// finding has one Key whatever the reason, so that a controller that fails in changing ways does not restart the clock.
func (m ruleMessage) finding(class Class, reason, headline string) Finding {
	if m.kind != "" && m.status != "" {
		headline = fmt.Sprintf("its condition %s is %s", m.kind, m.status)
	}
	finding := newFinding(class, cmp.Or(m.reason, m.kind, reason), headline, m.message)
	finding.detail = m.reason
	finding.Key = "rule"
	return finding
}

// redacted hides a Secret's values, and returns any other object as it is.
func redacted(fields map[string]any) map[string]any {
	return manifest.RedactObject(&unstructured.Unstructured{Object: fields}).Object
}

// ownMessage is the first result of the rule's message that says something, or else a false condition that does not.
// An error leaves it empty.
func (r *ruleRun) ownMessage() ruleMessage {
	if r.rule.message == nil {
		return ruleMessage{}
	}
	results, _ := r.rule.message.Texts(map[string]any{"object": redacted(r.view.current)})
	var bare ruleMessage
	for _, fields := range results {
		switch message := newRuleMessage(fields); {
		case message.text() != "":
			return message
		case message.status == "False":
			bare = cmp.Or(bare, message)
		}
	}
	return bare
}

// explanation says why an object is not healthy. Where the rule does not, it looks where controllers usually do.
func (r *ruleRun) explanation() ruleMessage {
	if own := r.ownMessage(); own != (ruleMessage{}) {
		return own
	}
	object := redacted(r.view.current)
	ready := newRuleMessage(conditionFields(object, "Ready"))
	// Ready comes first, because Flux's Stalled only says that the retries are used up.
	switch final := r.finalCondition(); {
	case ready.status != "True" && ready.text() != "":
		return ready
	case final.kind != "":
		return final
	case ready.status == "False":
		return ready
	}
	reported, _ := object["status"].(map[string]any)
	text := func(name string) string { value, _ := reported[name].(string); return value }
	return newRuleMessage(map[string]string{"reason": text("reason"), "message": cmp.Or(text("message"), text("error"))})
}

func (r *ruleRun) finalCondition() ruleMessage {
	object := redacted(r.view.current)
	i := slices.IndexFunc(finalConditions, func(c [2]string) bool { return conditionFields(object, c[0])["status"] == c[1] })
	if i < 0 {
		return ruleMessage{}
	}
	return newRuleMessage(conditionFields(object, finalConditions[i][0]))
}

// failure is blocked unless the controller has given up: most go on trying, and succeed once what they need is there.
func (r *ruleRun) failure() Finding {
	headline := "it has failed"
	explanation := r.explanation()
	if explanation == (ruleMessage{}) && !r.rule.builtIn {
		explanation.message = strings.Join(strings.Fields(r.rule.Failed), " ")
		headline = "its rule says that it has failed"
	}
	if r.finalCondition().kind != "" {
		return explanation.finding(Certain, "Failed", headline)
	}
	finding := explanation.finding(Blocked, "Failed", headline)
	finding.Dependent = true
	return finding
}

// waiting gives the controller's account as a finding, so that a timeout names its cause.
func (r *ruleRun) waiting(message string) Status {
	explanation := r.explanation()
	switch {
	case explanation != ruleMessage{}:
		return progressing(message, explanation.finding(Waiting, "NotReady", "it is not ready"))
	case r.view.outdated && r.rule.builtIn:
		return unobserved()
	}
	return progressing(message)
}
