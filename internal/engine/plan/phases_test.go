package plan

import (
	"reflect"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/manifest"
)

const (
	applied    = "wait for gate.Healthy{ReplaceStuckPods:false Required:false}"
	rolledBack = "wait for gate.Healthy{ReplaceStuckPods:true Required:false}"
	waved      = "wait for gate.Healthy{ReplaceStuckPods:false Required:true}"
)

var other = ownership.Owner{Namespace: "ns", Name: "other"}

var cases = map[string]struct {
	given func(*world)
	want  []string
	// read names the live objects whose content the planner needs.
	read string
}{
	"a first install": {
		given: func(w *world) { w.apply(conf, web) },
		want:  []string{"conf created", "web created", applied, "prune"},
	},
	"without a release nothing is pruned or adopted": {
		given: func(w *world) {
			w.in.Owner = ownership.Owner{}
			w.apply(conf)
			w.create(w.in.Bundle[0], ownership.Owner{})
		},
		want: []string{"conf configured", applied},
		read: "conf",
	},
	"an unchanged release reads no object": {
		given: func(w *world) {
			w.release(record.Healthy, conf, web)
			w.apply(conf, web)
		},
		want: []string{"conf unchanged", "web unchanged", applied, "prune"},
	},
	"a change and a dropped object": {
		given: func(w *world) {
			w.release(record.Healthy, conf, web, extra)
			w.apply(confTwo, web)
		},
		want: []string{"conf configured", "web unchanged", applied, "prune", "leftover extra"},
		read: "conf",
	},
	"a repair of what someone edited or deleted": {
		given: func(w *world) {
			w.release(record.Healthy, conf, web)
			w.apply(conf, web)
			delete(w.content, w.in.Bundle[0].ID)
			w.live(web).Generation++
		},
		want: []string{"conf created", "web configured", applied, "prune"},
		read: "web",
	},
	"a changed ConfigMap restarts its users if asked": {
		given: func(w *world) {
			w.release(record.Healthy, conf, web)
			w.apply(confTwo, web)
			w.in.Options.RestartOnConfigChange = true
		},
		want: []string{"conf configured", "web configured restarts", applied, "prune"},
		read: "conf web",
	},
	"an object that nobody owns is adopted": {
		given: func(w *world) {
			w.apply(conf)
			w.create(w.in.Bundle[0], ownership.Owner{})
		},
		want: []string{"conf configured adopted", applied, "prune"},
		read: "conf",
	},
	"another release's object is refused": {
		given: func(w *world) {
			w.apply(conf)
			w.create(w.in.Bundle[0], other)
		},
		want: []string{"conf configured", applied, "prune", "error conf Owned"},
		read: "conf",
	},
	"another release's object is taken if asked": {
		given: func(w *world) {
			w.apply(conf)
			w.create(w.in.Bundle[0], other)
			w.in.Options.Adopt = true
		},
		want: []string{"conf configured adopted takeover", applied, "prune"},
		read: "conf",
	},
	"a completed Job that is gone is not run again": {
		given: func(w *world) {
			w.release(record.Healthy, migrate)
			w.apply(migrate)
			clear(w.content)
		},
		want: []string{"migrate unchanged", applied, "prune"},
	},
	"a changed Job is run": {
		given: func(w *world) {
			w.release(record.Healthy, migrate)
			w.apply(migrateTwo)
			clear(w.content)
		},
		want: []string{"migrate created", applied, "prune"},
	},
	"what a terminating Namespace holds is created again": {
		given: func(w *world) {
			w.release(record.Healthy, namespace, conf)
			w.apply(namespace, conf)
			w.live(namespace).DeletionTimestamp = &metav1.Time{}
		},
		want: []string{"ns created", "conf created check-from-1", applied, "prune"},
		read: "ns",
	},
	"a kind is awaited after its CRD": {
		given: func(w *world) { w.apply(widget, widgetCRD) },
		want:  []string{"w later check-from-1", "widgets.example.com created", applied, "prune"},
	},
	"a kind is awaited after a workload that may register it": {
		given: func(w *world) { w.apply(widget, web) },
		want:  []string{"w later check-from-5", "web created", applied, "prune"},
	},
	"a kind that nothing can register is awaited before the first write": {
		given: func(w *world) { w.apply(widget, conf) },
		want:  []string{"w later", "conf created", applied, "prune"},
	},
	"a rollback prunes after its verdict": {
		given: func(w *world) {
			w.release(record.Healthy, conf)
			w.release(record.Healthy, confTwo, extra)
			w.rollBack(nil, conf)
		},
		want: []string{"conf configured", rolledBack, "prune", "leftover extra"},
		read: "conf",
	},
	"a rollback deletes the Job that took a completed one's name": {
		given: func(w *world) {
			w.release(record.Healthy, migrate)
			w.release(record.Failed, migrateTwo)
			w.rollBack(nil, migrate)
		},
		want: []string{"migrate unchanged", "delete migrate", rolledBack, "prune"},
	},
	"an automatic rollback prunes first, and may recreate only configuration": {
		given: func(w *world) {
			w.release(record.Healthy, conf, web)
			w.release(record.Failed, confTwo, web, extra)
			w.rollBack(&record.Checkpoint{Failed: 2}, conf, web)
		},
		want: []string{"conf configured may-recreate", "web unchanged", "prune early", rolledBack, "prune", "leftover extra"},
		read: "conf",
	},
	"an automatic rollback follows its checkpoint": {
		given: func(w *world) {
			w.release(record.Healthy, web)
			w.release(record.Failed, web)
			ids := []manifest.ID{w.revisions[0].Objects[0].ID}
			w.rollBack(&record.Checkpoint{Failed: 2, Created: ids, Idle: ids}, web)
		},
		want: []string{"web unchanged may-recreate send-replicas", "prune early", rolledBack, "prune"},
	},
	"an automatic rollback skips what another release has taken": {
		given: func(w *world) {
			w.release(record.Healthy, web)
			w.release(record.Failed, web)
			w.rollBack(&record.Checkpoint{Failed: 2}, web)
			w.create(w.in.Bundle[0], other)
		},
		want: []string{"web configured rejected", "prune early", rolledBack, "prune"},
		read: "web",
	},
	"someone who finishes an automatic rollback may ask for restarts": {
		given: func(w *world) {
			w.release(record.Healthy, conf, web)
			w.release(record.Failed, confTwo, web)
			w.rollBack(&record.Checkpoint{Failed: 2}, conf, web)
			w.in.Options.RestartOnConfigChange = true
		},
		want: []string{"conf configured may-recreate", "web configured restarts", "prune early", rolledBack, "prune"},
		read: "conf web",
	},
	"an object whose Namespace has gone is read again": {
		given: func(w *world) {
			w.release(record.Healthy, namespace, conf)
			w.apply(namespace, conf)
			delete(w.content, w.in.Bundle[0].ID)
		},
		want: []string{"ns created", "conf configured", applied, "prune"},
		read: "conf",
	},
}

func TestWhatIsPlanned(t *testing.T) {
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			test.given(w)
			if diff := gocmp.Diff(test.want, outline(w.plan())); diff != "" {
				t.Errorf("plan (-want +got):\n%s", diff)
			}
			if read := strings.Join(w.read, " "); read != test.read {
				t.Errorf("the planner asked for the content of %q, want %q", read, test.read)
			}
		})
	}
}

func TestPlanningChangesNothingAndGivesTheSamePlanAgain(t *testing.T) {
	for name, test := range cases {
		planned, untouched := newWorld(t), newWorld(t)
		test.given(planned)
		test.given(untouched)
		first := planned.plan()
		same := reflect.DeepEqual(planned.in.Bundle, untouched.in.Bundle) && reflect.DeepEqual(planned.in.History, untouched.in.History)
		if !same || !reflect.DeepEqual(planned.content, untouched.content) {
			t.Errorf("%s: planning changed its input", name)
		}
		if second, err := Make(planned.in); err != nil || !reflect.DeepEqual(first, second) {
			t.Errorf("%s: the second plan differs: %v", name, err)
		}
	}
}

func TestHowEachOperationIsRecorded(t *testing.T) {
	checkpoint := &record.Checkpoint{Failed: 2}
	for name, test := range map[string]struct {
		given func(*world)
		want  Revision
	}{
		"apply": {
			func(w *world) { w.apply(conf) },
			Revision{Description: "apply", RemembersJobs: true, SupersedesJobs: true, RollbackOnFailure: true},
		},
		"rollback": {
			func(w *world) { w.rollBack(nil, conf) },
			Revision{Description: "rollback to 1", RemembersJobs: true, ErrorInterrupts: true, RollbackOnFailure: true},
		},
		"automatic rollback": {
			func(w *world) { w.rollBack(checkpoint, conf) },
			Revision{Description: "rollback to 1", RemembersJobs: true, Checkpoint: checkpoint},
		},
	} {
		w := newWorld(t)
		w.in.Options.RollbackOnFailure = true
		w.release(record.Healthy, conf)
		w.release(record.Failed, confTwo)
		test.given(w)
		if diff := gocmp.Diff(&test.want, w.plan().Revision); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestADeletionForgetsTheReleaseOnlyOnceItsObjectsAreGone(t *testing.T) {
	for noWait, prune := range map[bool]string{false: "prune foreground own-namespace", true: "prune own-namespace"} {
		w := newWorld(t)
		w.release(record.Healthy, extra)
		w.release(record.Failed, conf)
		w.in.Options.Policy.NoWait = noWait
		want := []string{prune, "wait for gate.Gone{}", "forget", "wait for gate.Gone{}", "leftover conf", "leftover extra"}
		if diff := gocmp.Diff(want, outline(Delete(w.in))); diff != "" {
			t.Errorf("no wait %v (-want +got):\n%s", noWait, diff)
		}
	}
}
