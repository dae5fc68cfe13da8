package record

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/landfall-dev/landfall/manifest"
)

// headsFrom takes a status for each revision, and after it a rollback's target, as in "pending>1".
func headsFrom(revisions ...string) []Head {
	heads := make([]Head, len(revisions))
	for i, revision := range revisions {
		status, target, isRollback := strings.Cut(revision, ">")
		heads[i] = Head{Number: i + 1, Status: Status(status), Description: "apply", ObjectCount: 1}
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
		target, err := ChooseTarget(heads, 0)
		got := fmt.Sprint(target.Number)
		if rollback, ok := RolledAwayBy(heads, target.Number); ok {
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
		heads []Head
		want  int
	}{{nil, 10}, {long[:4], 10}, {long[5:], 25}, {slices.Concat(long[:2], long[20:]), 10}, {named, 3}} {
		if got := Limit(test.heads); got != test.want {
			t.Errorf("%d revisions: %d, want %d", len(test.heads), got, test.want)
		}
	}
}

func TestACheckpointIsStoredInItsHeadWithinBounds(t *testing.T) {
	head := Head{Release: "shop", Namespace: "ns", Number: 2, Status: Failed, save: "a", parts: map[string]int{"ns": 1}}
	stored := func() Head {
		meta, err := head.metadata()
		if err != nil {
			t.Fatal(err)
		}
		return headOf(&meta)
	}
	if got := stored(); got.Err != nil || got.Checkpoint != nil {
		t.Errorf("without a checkpoint: %+v", got)
	}
	web := manifest.ID{Group: "apps", Kind: "Deployment", Namespace: "ns", Name: "web"}
	head.Checkpoint = &Checkpoint{Failed: 2, Began: time.Unix(1e9, 0).UTC(), Idle: []manifest.ID{web}}
	if got := stored(); got.Err != nil || !reflect.DeepEqual(got.Checkpoint, head.Checkpoint) {
		t.Errorf("got %+v, %v; want %+v", got.Checkpoint, got.Err, head.Checkpoint)
	}
	head.Checkpoint.Created = slices.Repeat([]manifest.ID{web}, 5000)
	if got := len(stored().Checkpoint.Created); got != mostCheckpointIDs || len(head.Checkpoint.Created) != 5000 {
		t.Errorf("%d IDs were stored, and %d are left in memory", got, len(head.Checkpoint.Created))
	}
}

func TestWhenARollbackMayBeTakenUpAgain(t *testing.T) {
	for _, test := range []struct {
		history    string
		failed     int
		checkpoint bool
		want       string
	}{
		{"healthy failed", 2, true, ""},
		{"healthy failed", 2, false, ""},
		{"healthy failed pending>1", 2, true, ""},
		{"healthy failed interrupted>1 healthy>1", 2, true, ""},
		{"failed", 1, true, ""},
		{"failed", 1, false, "revision 1 (apply) has replaced"},
		{"healthy", 1, false, "revision 1 (apply) has replaced"},
		{"healthy healthy", 2, false, "revision 2 (apply) has replaced"},
		{"healthy", 2, false, "no longer has revision 2"},
		{"healthy failed healthy", 2, true, "revision 3 (apply) has replaced"},
		{"healthy healthy failed healthy>1", 3, true, "revision 4 (rollback to 1) has replaced"},
	} {
		heads := headsFrom(strings.Fields(test.history)...)
		if test.checkpoint {
			heads[test.failed-1].Checkpoint = &Checkpoint{Failed: test.failed}
		}
		if got := WhyNotUndo(heads, test.failed); !strings.Contains(got, test.want) || (got == "") != (test.want == "") {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}
