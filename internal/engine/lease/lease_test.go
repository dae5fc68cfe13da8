package lease

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestTimeLeft(t *testing.T) {
	t.Parallel()
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	ago := func(seconds time.Duration) *metav1.MicroTime {
		return new(metav1.NewMicroTime(now.Add(-seconds * time.Second)))
	}
	for _, test := range []struct {
		name    string
		seconds *int32
		renewed *metav1.MicroTime
		want    time.Duration
	}{
		{"the clocks' margin is added", new(int32(15)), ago(10), 7 * time.Second},
		{"past its duration but within the margin", new(int32(15)), ago(16), time.Second},
		{"run out", new(int32(15)), ago(17), 0},
		{"abandoned long ago", new(int32(15)), ago(77), -time.Minute},
		{"a renewal in the future counts as one now", new(int32(15)), ago(-3600), 15 * time.Second},
		{"the holder's duration counts", new(int32(60)), ago(30), 32 * time.Second},
		{"no duration means ours", nil, ago(10), 7 * time.Second},
		{"never renewed", new(int32(60)), nil, time.Minute},
	} {
		lease := &coordinationv1.Lease{Spec: coordinationv1.LeaseSpec{LeaseDurationSeconds: test.seconds, RenewTime: test.renewed}}
		if got := timeLeft(lease, now); got != test.want {
			t.Errorf("%s: got %s, want %s", test.name, got, test.want)
		}
	}
}

func TestAnIdentityNamesTheUserAndDiffersForEachRun(t *testing.T) {
	t.Setenv("USER", "ada")
	first, second := newIdentity(), newIdentity()
	if !strings.HasPrefix(first, "ada@") || !strings.Contains(first, fmt.Sprintf("pid %d,", os.Getpid())) || first == second {
		t.Errorf("got %q and %q, want two identities with the user and the process", first, second)
	}
}
