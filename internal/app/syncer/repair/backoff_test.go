package repair

import (
	"testing"
	"time"
)

func TestFightBacksOffOnlyFromDriftThatKeepsComingBack(t *testing.T) {
	var f fight
	now := time.Now()
	for range 100 {
		now = now.Add(fightWindow + time.Second)
		if !f.allowsRepair(now) {
			t.Fatal("occasional drift was taken for a fight")
		}
		f.noteRepair(now)
	}

	now = now.Add(time.Hour)
	var waits []time.Duration
	for range 100 {
		if !f.allowsRepair(now) {
			f.holdBack(now)
			waits = append(waits, f.next.Sub(now))
			now = f.next
		}
		if !f.allowsRepair(now) {
			t.Fatal("no repair is allowed at the time that was announced")
		}
		f.noteRepair(now)
	}
	if len(waits) != 100-freeRepairs {
		t.Fatalf("it waited %d times", len(waits))
	}
	for i, wait := range waits {
		if least := min(firstTruce<<min(i, 20), longestTruce/2); wait < least || wait > longestTruce {
			t.Errorf("wait %d is %s, want %s to %s", i, wait, least, longestTruce)
		}
	}

	now = now.Add(fightWindow + time.Second)
	for range freeRepairs {
		if !f.allowsRepair(now) {
			t.Fatal("the end of the fight was not noticed")
		}
		f.noteRepair(now)
	}
}
