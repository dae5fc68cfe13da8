package release

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

func TestTheGuardOfAPrune(t *testing.T) {
	const deletes, forgets = "", "forgets"
	annotate := func(key, value string) func(*run, *leftover) {
		return func(_ *run, left *leftover) { left.live.Annotations[key] = value }
	}
	deleteData := func(r *run, _ *leftover) { r.options.DeleteData = true }
	rollBackTo := func(number int) func(*run, *leftover) {
		return func(r *run, _ *leftover) { r.undo = &undo{target: &record.Revision{}, after: number} }
	}
	adoptIn := func(number int) func(*run, *leftover) {
		return func(_ *run, left *leftover) { left.entry.Adopted, left.entry.Since = true, number }
	}
	unmark := func(_ *run, left *leftover) { left.live.Annotations = nil }
	takesClaims := func(_ *run, left *leftover) {
		left.live.raw = []byte(`{"spec":{"volumeClaimTemplates":[{}],"persistentVolumeClaimRetentionPolicy":{"whenDeleted":"Delete"}}}`)
	}
	type given = []func(*run, *leftover)
	for name, test := range map[string]struct {
		kind  schema.GroupKind
		given given
		want  string
	}{
		"ours":                      {configMapKind, nil, deletes},
		"marked to be kept":         {configMapKind, given{annotate("landfall.dev/keep", "true"), deleteData}, "marked landfall.dev/keep"},
		"marked not to be kept":     {configMapKind, given{annotate("landfall.dev/keep", "false")}, deletes},
		"kept by Helm's policy":     {configMapKind, given{annotate("helm.sh/resource-policy", "keep")}, "marked helm.sh/resource-policy"},
		"another release's":         {configMapKind, given{annotate(ownership.MarkAnnotation, "ns/other")}, `release "other"`},
		"a namesake's in other ns":  {configMapKind, given{annotate(ownership.MarkAnnotation, "elsewhere/shop")}, `namespace "elsewhere"`},
		"Helm's":                    {configMapKind, given{annotate("meta.helm.sh/release-name", "chart")}, "Helm release"},
		"unmarked":                  {configMapKind, given{unmark}, "does not bear"},
		"adopted and healthy since": {configMapKind, given{adoptIn(2)}, deletes},
		"adopted by a failed run":   {configMapKind, given{adoptIn(3)}, "there before"},
		"adopted, in a rollback":    {configMapKind, given{adoptIn(2), rollBackTo(1)}, "there before"},
		"never really adopted":      {configMapKind, given{adoptIn(3), unmark}, forgets},
		"replaced":                  {configMapKind, given{func(_ *run, left *leftover) { left.live.UID = "copy" }}, "replaced"},
		"controlled": {configMapKind, given{func(_ *run, left *leftover) {
			left.live.OwnerReferences = []metav1.OwnerReference{{Kind: "Widget", Name: "w", Controller: new(true)}}
		}}, "controller is Widget w"},
		"wanted under another group": {configMapKind, given{func(r *run, _ *leftover) { r.items = []*item{{entry: record.Entry{UID: "uid"}}} }}, forgets},
		"a claim":                    {claimKind, nil, "holds data"},
		"a volume":                   {volumeKind, nil, "holds data"},
		"a Namespace":                {namespaceKind, nil, "holds data"},
		"a CRD":                      {crdKind, nil, "holds data"},
		"a claim, if asked":          {claimKind, given{deleteData}, deletes},
		"a claim of a later revision than a rollback's": {claimKind, given{deleteData, rollBackTo(1)}, deletes},
		"a claim that is older than that":               {claimKind, given{deleteData, rollBackTo(2)}, "holds data"},
		"a StatefulSet that leaves its claims":          {statefulSetKind, nil, deletes},
		"a StatefulSet that takes them":                 {statefulSetKind, given{takesClaims}, "claims would go"},
		"the same, if asked":                            {statefulSetKind, given{takesClaims, deleteData}, deletes},
	} {
		r := &run{owner: ownership.Owner{Namespace: "ns", Name: "shop"}, ledger: &ledger{heads: headsFrom("healthy", "healthy", "failed")}}
		left := &leftover{
			entry: record.Entry{ID: manifest.ID{Group: test.kind.Group, Kind: test.kind.Kind, Name: "x"}, UID: "uid", Since: 2},
			live:  &snapshot{ObjectMeta: metav1.ObjectMeta{UID: "uid", Annotations: map[string]string{ownership.MarkAnnotation: "ns/shop"}}},
		}
		for _, change := range test.given {
			change(r, left)
		}
		r.guard(left)
		right := left.action == rollout.Kept && strings.Contains(left.message, test.want)
		switch test.want {
		case deletes:
			right = left.undecided()
		case forgets:
			right = left.untracked && left.action == ""
		}
		if !right {
			t.Errorf("%s: action %q, message %q, untracked %v; want %q", name, left.action, left.message, left.untracked, test.want)
		}
	}
}

func TestWhatTheGarbageCollectorWouldTake(t *testing.T) {
	refs := func(names string) (all []metav1.OwnerReference) {
		for name := range strings.FieldsSeq(names) {
			all = append(all, metav1.OwnerReference{Name: name, UID: types.UID(name)})
		}
		return all
	}
	graph := ownerGraph{
		"disk": {owners: refs("deleted")}, "partition": {owners: refs("disk")}, "shared": {owners: refs("deleted living")},
		"living": {}, "gone": {gone: true}, "hidden": {unreadable: "forbidden"}, "below-hidden": {owners: refs("hidden")},
		"hen": {owners: refs("egg deleted")}, "egg": {owners: refs("hen")},
	}
	for owners, want := range map[string]string{
		"":                      "",
		"living":                "",
		"deleted":               "deleted",
		"partition":             "deleted",
		"disk deleted-too":      "deleted deleted-too",
		"disk living":           "",
		"shared":                "",
		"disk gone":             "deleted",
		"gone":                  "",
		"egg":                   "",
		"below-hidden":          "doubt",
		"below-hidden living":   "",
		"below-hidden deleted ": "deleted doubt",
	} {
		collected, _ := graph.collect(refs(owners), func(ref metav1.OwnerReference) bool { return strings.HasPrefix(ref.Name, "deleted") })
		var got []string
		for _, ref := range collected.takenBy {
			got = append(got, ref.Name)
		}
		if collected.doubt != "" {
			got = append(got, "doubt")
		}
		if !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("owned by %q: %v, want %q", owners, got, want)
		}
	}
}

// headsFrom takes a status for each revision, and after it a rollback's target, as in "pending>1".
func headsFrom(revisions ...string) []record.Head {
	heads := make([]record.Head, len(revisions))
	for i, revision := range revisions {
		status, target, isRollback := strings.Cut(revision, ">")
		heads[i] = record.Head{Number: i + 1, Status: record.Status(status), Description: "apply", ObjectCount: 1}
		if isRollback {
			heads[i].Description = "rollback to " + target
		}
	}
	return heads
}

func TestWhereAPlainRollbackGoes(t *testing.T) {
	for history, want := range map[string]string{
		"healthy healthy":                           "1",
		"healthy healthy failed":                    "2",
		"healthy healthy pending":                   "2",
		"healthy healthy pending>1":                 "1",
		"healthy healthy pending>1 interrupted>1":   "1",
		"healthy healthy timeout>1":                 "1",
		"healthy healthy failed>1":                  "2, left by 3",
		"healthy healthy healthy>1":                 "2, left by 3",
		"healthy healthy pending>1 healthy>1":       "2, left by 4",
		"healthy healthy healthy>1 healthy>2":       "3, left by 4",
		"healthy failed healthy>1":                  "1",
		"healthy failed healthy>1 failed healthy>1": "3",
	} {
		heads := headsFrom(strings.Fields(history)...)
		target, err := chooseTarget(heads, 0)
		got := fmt.Sprint(target.Number)
		if rollback, ok := rolledAwayBy(heads, target.Number); ok {
			got += fmt.Sprint(", left by ", rollback.Number)
		}
		if got != want || err != nil {
			t.Errorf("%s: %s, %v; want %s", history, got, err, want)
		}
	}
}

func TestARecordThatDoesNotNameItsHistoryKeepsWhatItHas(t *testing.T) {
	long := headsFrom(slices.Repeat([]string{"healthy"}, 30)...)
	named := slices.Clone(long)
	named[29].History = 3
	for _, test := range []struct {
		heads []record.Head
		want  int
	}{{nil, 10}, {long[:4], 10}, {long[5:], 25}, {slices.Concat(long[:2], long[20:]), 10}, {named, 3}} {
		if got := historyOf(test.heads); got != test.want {
			t.Errorf("%d revisions: %d, want %d", len(test.heads), got, test.want)
		}
	}
}

func TestWhatEventsSayOfAGoneJob(t *testing.T) {
	for reasons, want := range map[string]jobOutcome{
		"SuccessfulCreate Completed":            jobCompleted,
		"Completed":                             jobCompleted,
		"SuccessfulCreate BackoffLimitExceeded": jobFailed,
		"DeadlineExceeded":                      jobFailed,
		"SuccessfulCreate":                      jobStoppedHalfWay,
		strings.Repeat("SuccessfulCreate ", 25): jobOutcomeUnknown,
		"":                                      jobOutcomeUnknown,
	} {
		var events []*corev1.Event
		for reason := range strings.FieldsSeq(reasons) {
			events = append(events, &corev1.Event{Reason: reason})
		}
		if got := outcomeOf(events); got != want {
			t.Errorf("%q: %d, want %d", reasons, got, want)
		}
	}
}

func TestWhichSchemaMayReplaceTheLiveOne(t *testing.T) {
	const live = `[{"name":"v1","served":true,"storage":false,"schema":{"properties":{"a":{"type":"string","enum":["x","y"]},"any":{"x-kubernetes-preserve-unknown-fields":true}}}}]`
	for _, test := range []struct {
		from, to string
		want     bool
	}{
		{"", "", true},
		{`"storage":false,`, "", true},
		{`"a":`, `"b":{},"a":`, true},
		{`[{`, `[{"name":"v0"},{`, true},
		{`"a":`, `"b":`, false},
		{`"v1"`, `"v2"`, false},
		{`"any":{`, `"any":{"description":"free",`, true},
		{`"any":{`, `"any":{"properties":{"db":{"type":"object"}},`, false},
		{`"string"`, `"object"`, false},
		{`,"y"`, "", false},
		{`"served":true`, `"served":false`, false},
	} {
		if got := coversVersions(gjson.Parse(strings.Replace(live, test.from, test.to, 1)), gjson.Parse(live)); got != test.want {
			t.Errorf("%+v", test)
		}
	}
}
