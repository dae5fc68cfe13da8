package journal

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/landfall-dev/landfall/test/env/disktest"
)

// trimmedFolder returns what a kill leaves of a log that was trimmed at the change 50. The changes from 60 to 99 wait
// for a sink.
func trimmedFolder(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	j := open(t, Options{Dir: dir})
	w := lead(t, j)
	c := cursor(t, w, "sink")
	store(t, w, 0, 50, 200)
	check(t, w.Acknowledge(t.Context())) // for its snapshot
	store(t, w, 50, 90, 200)
	take(t, c, 60)
	check(t, w.Acknowledge(t.Context()))
	store(t, w, 90, 100, 200)
	state, err := j.log.state(t.Context())
	check(t, err)
	same(t, "trimmed", state.FirstSeq > 50, true)
	return disktest.Copy(t, dir)
}

func TestTrimmingIsNotTakenForLoss(t *testing.T) {
	t.Parallel()
	dir := trimmedFolder(t)
	// wipe damages the nth message whose subject ends so.
	wipe := func(subject string, n int) disktest.Damage {
		return func(data []byte) []byte {
			rest := data
			for range n {
				rest = rest[bytes.Index(rest, []byte(subject))+len(subject):]
			}
			clear(rest[:16])
			return data
		}
	}
	for name, row := range map[string]struct {
		file   string
		damage disktest.Damage
		want   string // the changes that the log and the sink have lost, and those that wait
	}{
		"no damage":             {"msgs/1.blk", func(data []byte) []byte { return data }, "0 0 40"},
		"no index":              {"msgs/index.db", disktest.Remove, "0 0 40"},
		"a trimmed change":      {"msgs/1.blk", wipe(subjectChanges, 10), "0 0 40"},
		"a delivered change":    {"msgs/1.blk", wipe(subjectChanges, 55), "1 0 40"},
		"a change that waits":   {"msgs/1.blk", wipe(subjectChanges, 70), "1 1 39"},
		"the last change":       {"msgs/1.blk", wipe(subjectChanges, 100), "1 1 39"},
		"the oldest checkpoint": {"msgs/1.blk", wipe(subjectCheckpoint, 1), "0 0 40"},
		"the newest checkpoint": {"msgs/1.blk", wipe(subjectCheckpoint, 2), "0 0 40"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := disktest.Copy(t, dir)
			row.damage.Apply(t, disktest.StreamFile(dir, "LOG", row.file))
			j, log := openLogged(t, dir)
			w := lead(t, j)
			c := cursor(t, w, "sink")
			same(t, "the values", len(w.Load("object/")), 100-int(w.Loss().Changes))
			same(t, "lost and waiting", fmt.Sprint(w.Loss().Changes, c.Lost+c.Missed, len(waiting(t, w, c))), row.want)
			same(t, "an error in the log", strings.Contains(log.String(), "ERROR"), w.Loss() != Loss{})
		})
	}
}

func TestARecordWhoseStartWasTrimmedStopsNoSink(t *testing.T) {
	t.Parallel()
	j := open(t, Options{Dir: t.TempDir()})
	w := lead(t, j)
	cursor(t, w, "removed")
	check(t, w.Flush(t.Context()))
	check(t, j.Append(t.Context(), Event{ID: "job", Data: noise(3 << 19)}))
	last, err := j.log.last(t.Context(), subjectOthers)
	check(t, err)
	for range 2 {
		check(t, w.Acknowledge(t.Context()))
	}
	check(t, w.Close(t.Context()))
	check(t, j.log.handle.Purge(t.Context(), jetstream.WithPurgeSequence(last.Sequence)))
	w = lead(t, j)
	same(t, "the changes that wait", len(waiting(t, w, cursor(t, w, "removed"))), 0)
}

func TestAStreamWhoseFolderIsGoneIsReported(t *testing.T) {
	t.Parallel()
	dir, _ := storedFolder(t)
	for _, stream := range []string{"LOG", "DEAD", "JOBS"} {
		check(t, os.RemoveAll(disktest.StreamFile(dir, stream, "")))
	}
	changes, letters, jobs := reopen(t, dir)
	same(t, "what is lost", fmt.Sprint(changes, letters, jobs), fmt.Sprint(storedEvents, storedEntries, storedEntries))
}
