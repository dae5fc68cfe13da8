package prune

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/engine/session"
	"github.com/landfall-dev/landfall/internal/engine/write"
)

func TestAnObjectThatTheBundleHasUnderAnotherGroupIsOnlyUntracked(t *testing.T) {
	owner := ownership.Owner{Namespace: "ns", Name: "shop"}
	live := &plan.Live{ObjectMeta: metav1.ObjectMeta{UID: "uid", Annotations: map[string]string{ownership.MarkAnnotation: owner.Mark()}}}
	for uid, wantUntracked := range map[types.UID]bool{"uid": true, "another": false} {
		var tasks write.Tasks
		tasks.Add([]plan.Write{{Object: plan.Object{Entry: record.Entry{UID: uid}}}})
		s := &session.Session{Config: session.Config{Owner: owner}}
		p := New(s, &record.History{}, &tasks, []plan.Leftover{{Lookup: &plan.Lookup{Live: live}}})
		left := p.Leftovers[0]
		p.guard(left)
		if left.Untracked != wantUntracked || left.Action != "" {
			t.Errorf("beside a task with the UID %q: %+v", uid, left)
		}
	}
}
