package journal

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/landfall-dev/landfall/test/env/disktest"
)

const (
	storedEvents  = 200
	storedEntries = 30
	// mostInAPage is how many of the records of storedFolder one page can touch.
	mostInAPage = 12
)

// logged is a log that a test can read while it is written.
type logged struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *logged) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(data)
}

func (l *logged) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func openLogged(t *testing.T, dir string) (*Journal, *logged) {
	t.Helper()
	log := &logged{}
	return open(t, Options{Dir: dir, Log: slog.New(slog.NewTextHandler(log, nil))}), log
}

// store adds changes, each in a record of its own and with a value of its own.
func store(t *testing.T, w *Writer, from, to, size int) {
	t.Helper()
	for n := from; n < to; n++ {
		event := Event{ID: strconv.Itoa(n), Data: noise(size), Resource: "pods"}
		check(t, w.Commit(t.Context(), &event, map[string][]byte{"object/" + event.ID: {1}}))
		check(t, w.Flush(t.Context()))
	}
}

// storedFolder returns a state folder with changes that wait for a sink, dead letters and jobs: as a stop leaves it,
// and as a kill does.
func storedFolder(t *testing.T) (stopped, killed string) {
	t.Helper()
	stopped = t.TempDir()
	j := open(t, Options{Dir: stopped})
	w := lead(t, j)
	cursor(t, w, "sink")
	check(t, w.Flush(t.Context()))
	store(t, w, 0, storedEvents, 200)
	jobs, err := j.Jobs(t.Context())
	check(t, err)
	for n := range storedEntries {
		check(t, j.Bury(t.Context(), "sink", Event{ID: strconv.Itoa(n), Data: noise(300)}, "400"))
		_, err := jobs.Extend(t.Context(), strconv.Itoa(n), KindState, 0, noise(400))
		check(t, err)
	}
	killed = disktest.Copy(t, stopped)
	check(t, w.Close(t.Context()))
	j.Close()
	return stopped, killed
}

// waiting returns the changes that a cursor has yet to pass, by reading up to a new one.
func waiting(t *testing.T, w *Writer, c *Cursor) (events []Event) {
	t.Helper()
	lag := c.Lag().Events
	check(t, commit(t.Context(), w, -1, nil))
	err := c.Read(t.Context(), func(read []Event) error {
		events = append(events, read...)
		if events[len(events)-1].ID == "-1" && len(events) > int(lag) {
			return errEnough
		}
		return nil
	})
	same(t, "the end of reading", err, errEnough)
	same(t, "the lag", lag, int64(len(events)-1))
	return events[:len(events)-1]
}

func countJobs(t *testing.T, j *Journal) int {
	t.Helper()
	jobs, err := j.Jobs(t.Context())
	check(t, err)
	entries, err := jobs.States(t.Context(), 1)
	check(t, err)
	return len(entries)
}

// reopen checks what must hold after any damage to a storedFolder, and returns how much is lost.
func reopen(t *testing.T, dir string) (changes, letters, jobs int) {
	t.Helper()
	j, log := openLogged(t, dir)
	w := lead(t, j)
	loss, c := w.Loss(), cursor(t, w, "sink")
	check(t, w.Acknowledge(t.Context()))
	end, err := j.End(t.Context())
	check(t, err)
	same(t, "no sequence is used twice", end.record() > storedEvents+2, true)
	events := waiting(t, w, c)
	changes, letters, jobs = storedEvents-len(events), storedEntries-len(deadLetters(t, j)), storedEntries-countJobs(t, j)
	same(t, "the changes counted as lost", loss.Changes, int64(changes))
	same(t, "the changes that the sink has lost", c.Lost+c.Missed, int64(changes))
	same(t, "the values", len(w.Load("object/")), len(events))
	same(t, "in order and whole", slices.IsSortedFunc(events, func(a, b Event) int { return number(a) - number(b) }) &&
		!slices.ContainsFunc(events, func(e Event) bool { return !bytes.Equal(e.Data, noise(200)) }), true)
	for what, lost := range map[string]int{"events": int(loss.Records), "dead letters": letters, "jobs": jobs} {
		if lost > 0 && !strings.Contains(log.String(), fmt.Sprintf("has lost %d of its records of %s", lost, what)) {
			t.Errorf("the loss of %d records of %s is not in the log:\n%s", lost, what, log)
		}
	}
	if loss.Records+int64(letters+jobs) == 0 && strings.Contains(log.String(), "ERROR") {
		t.Errorf("nothing is lost, but the log says:\n%s", log)
	}
	check(t, w.Close(t.Context()))
	j.Close()

	j, log = openLogged(t, dir)
	w = lead(t, j)
	c = cursor(t, w, "sink")
	same(t, "what the next start reports", fmt.Sprint(w.Loss(), c.Lost, c.Missed, log), fmt.Sprint(Loss{}, 0, 0, &logged{}))
	same(t, "what the next start keeps", c.Lag().Events, int64(len(events)+1))
	return changes, letters, jobs
}

func number(event Event) int {
	n, _ := strconv.Atoi(event.ID) // the tests' ids are numbers
	return n
}

func TestDamageToAnyFileIsCountedAndTheRestIsKept(t *testing.T) {
	t.Parallel()
	stopped, killed := storedFolder(t)
	type row struct {
		name   string
		damage disktest.Damage
		// mostLost is in percent of the records in the file, or -1 for those of one page.
		mostLost int
	}
	everyFile := []row{
		{"a flipped bit", disktest.FlipBit(50), 0},
		{"a zeroed page", disktest.ZeroPage(50), -1},
		{"half", disktest.Truncate(50), 55},
		{"removed", disktest.Remove, 100},
	}
	blocks := []row{
		{"the first page", disktest.ZeroPage(0), -1},
		{"the last page", disktest.ZeroPage(100), -1},
		{"empty", disktest.Truncate(0), 100},
	}
	for how, dir := range map[string]string{"stopped": stopped, "killed": killed} {
		check(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, file fs.DirEntry, err error) error {
			isBlock := strings.HasSuffix(path, ".blk")
			if err != nil || file.IsDir() || path == "lock" || how == "killed" && !isBlock {
				return err
			}
			rows := everyFile
			if isBlock {
				rows = slices.Concat(everyFile, blocks)
			} else if !strings.Contains(path, "_LOG") {
				rows = rows[:1] // these files are alike in every stream
			}
			for _, row := range rows {
				t.Run(how+" "+strings.TrimPrefix(path, "jetstream/$G/streams/LANDFALL_default_")+" "+row.name, func(t *testing.T) {
					t.Parallel()
					dir := disktest.Copy(t, dir)
					row.damage.Apply(t, filepath.Join(dir, path))
					changes, letters, jobs := reopen(t, dir)
					most := row.mostLost * storedEntries / 100
					if strings.Contains(path, "_LOG") {
						most = row.mostLost * storedEvents / 100
					}
					if row.mostLost < 0 {
						most = mostInAPage
					}
					if lost := changes + letters + jobs; lost > most || lost > 0 && !isBlock {
						t.Errorf("%d changes, %d dead letters and %d jobs are lost", changes, letters, jobs)
					}
				})
			}
			return nil
		}))
	}
}

func TestRandomDamageIsCountedExactly(t *testing.T) {
	t.Parallel()
	stopped, killed := storedFolder(t)
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			dir, random := disktest.Copy(t, []string{stopped, killed}[seed%2]), rand.New(rand.NewPCG(seed, 1))
			for _, stream := range []string{"LOG", "DEAD", "JOBS"} {
				disktest.Damage(func(data []byte) []byte {
					for range 4 {
						start := random.IntN(len(data))
						for i := range min(random.IntN(1500), len(data)-start) {
							data[start+i] = byte(random.Uint32())
						}
					}
					return data[:len(data)-random.IntN(2)*random.IntN(2000)]
				}).Apply(t, disktest.StreamFile(dir, stream, "msgs/1.blk"))
			}
			if changes, _, _ := reopen(t, dir); changes == 0 || changes > 30 {
				t.Errorf("%d changes are lost", changes)
			}
		})
	}
}

func TestOnePageTakesOnlyAPartOfABurst(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	j := open(t, Options{Dir: dir})
	w := lead(t, j)
	data := noise(storedEvents * 200)
	for n := range storedEvents {
		check(t, commit(t.Context(), w, n, data[n*200:][:200]))
	}
	check(t, w.Close(t.Context()))
	j.Close()
	disktest.ZeroPage(50).Apply(t, disktest.StreamFile(dir, "LOG", "msgs/1.blk"))
	if loss := lead(t, open(t, Options{Dir: dir})).Loss(); loss.Changes == 0 || loss.Changes > 2*embeddedBatchEvents {
		t.Errorf("the loss is %+v", loss)
	}
}

// An earlier version of Landfall kept no marks, so only the server's index knows where its log ended.
func TestATruncatedLogWithoutMarksIsReported(t *testing.T) {
	t.Parallel()
	stopped, killed := storedFolder(t)
	for _, dir := range []string{stopped, killed} {
		check(t, os.RemoveAll(filepath.Join(dir, marksDir)))
		disktest.Truncate(50).Apply(t, disktest.StreamFile(dir, "LOG", "msgs/1.blk"))
		w := lead(t, open(t, Options{Dir: dir}))
		loss, kept := w.Loss(), len(waiting(t, w, cursor(t, w, "sink")))
		if !loss.Uncounted || loss.Stale || loss.Records == 0 || kept < 95 || dir == stopped && int(loss.Records) != storedEvents-kept {
			t.Errorf("%d are kept, and the loss is %+v", kept, loss)
		}
	}
}

func TestAWriteThatWasCutOffIsNoLoss(t *testing.T) {
	t.Parallel()
	_, dir := storedFolder(t)
	disktest.Damage(func(data []byte) []byte { return append(data, data[:50]...) }).Apply(t, disktest.StreamFile(dir, "LOG", "msgs/1.blk"))
	j, log := openLogged(t, dir)
	same(t, "the loss", lead(t, j).Loss(), Loss{})
	same(t, "the log", log.String(), "")
}

func TestALossIsReportedUntilItIsAcknowledgedAndFurtherLossOnItsOwn(t *testing.T) {
	t.Parallel()
	dir, _ := storedFolder(t)
	block := disktest.StreamFile(dir, "LOG", "msgs/1.blk")
	start := func(acknowledge bool) (loss Loss, kept int64) {
		j := open(t, Options{Dir: dir})
		defer j.Close()
		w := lead(t, j)
		kept = cursor(t, w, "sink").Lag().Events
		if acknowledge {
			check(t, w.Acknowledge(t.Context()))
		}
		check(t, w.Close(t.Context()))
		return w.Loss(), kept
	}
	disktest.ZeroPage(50).Apply(t, block)
	open(t, Options{Dir: dir}).Close() // as landfall dead-letters does
	first, _ := start(false)
	again, _ := start(true)
	same(t, "the first loss", first.Stale && first.Changes > 0 && again == first, true)
	copies, err := os.ReadDir(filepath.Join(dir, quarantineDir))
	check(t, err)
	same(t, "copies of the damaged file", len(copies), 1)

	disktest.ZeroPage(50).Apply(t, block) // this widens the first gap
	second, kept := start(true)
	same(t, "both losses", first.Changes+second.Changes, storedEvents-kept)
}

// The watches can find a lost change again only if the state that it led to is gone with it.
func TestASnapshotMakesUpForLostStatesButHidesNoLostChange(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	j := open(t, Options{Dir: dir})
	w := lead(t, j)
	cursor(t, w, "sink")
	store(t, w, 0, 50, 200)
	check(t, w.Commit(t.Context(), nil, map[string][]byte{"large": noise(100 << 10)}))
	check(t, w.Acknowledge(t.Context())) // for its snapshot
	check(t, w.Close(t.Context()))
	j.Close()
	for _, row := range []struct {
		percent      int
		losesChanges bool
	}{{4, true}, {30, false}, {80, false}} {
		dir := disktest.Copy(t, dir)
		disktest.ZeroPage(row.percent).Apply(t, disktest.StreamFile(dir, "LOG", "msgs/1.blk"))
		w := lead(t, open(t, Options{Dir: dir}))
		same(t, "changes are lost", w.Loss().Changes > 0, row.losesChanges)
		same(t, "the values of changes", len(w.Load("object/")), 50-int(w.Loss().Changes))
		same(t, "the large value", len(w.Load("large")), 1)
	}
}

func TestDamageInOneOfSeveralBlocksAndParts(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	j := open(t, Options{Dir: dir})
	w := lead(t, j)
	cursor(t, w, "sink")
	store(t, w, 0, 12, 3<<19)
	check(t, w.Close(t.Context()))
	j.Close()
	for _, row := range []struct {
		damage      disktest.Damage
		least, most int
	}{{disktest.ZeroPage(45), 1, 1}, {disktest.Remove, 5, 7}} {
		dir := disktest.Copy(t, dir)
		row.damage.Apply(t, disktest.StreamFile(dir, "LOG", "msgs/2.blk"))
		w := lead(t, open(t, Options{Dir: dir}))
		lost := 12 - len(waiting(t, w, cursor(t, w, "sink")))
		if lost < row.least || lost > row.most || int64(lost) != w.Loss().Changes {
			t.Errorf("%d changes are lost, and the loss is %+v", lost, w.Loss())
		}
	}
}

func TestWhatWasDeletedIsNeitherLostNorBack(t *testing.T) {
	t.Parallel()
	dir, _ := storedFolder(t)
	j := open(t, Options{Dir: dir})
	jobs, err := j.Jobs(t.Context())
	check(t, err)
	for n := range 10 {
		check(t, jobs.Forget(t.Context(), strconv.Itoa(2*n+1), storedEntries))
	}
	killed := disktest.Copy(t, dir)
	j.Close()
	j, log := openLogged(t, killed)
	same(t, "the jobs and the log after a kill", fmt.Sprint(countJobs(t, j), log), "20 ")

	// The tombstones are at the end of the file, at 30 bytes each.
	disktest.Damage(func(data []byte) []byte { return data[:len(data)-295] }).Apply(t, disktest.StreamFile(dir, "JOBS", "msgs/1.blk"))
	j, log = openLogged(t, dir)
	same(t, "the jobs without their tombstones", countJobs(t, j), 20)
	same(t, "an error", strings.Contains(log.String(), "ERROR"), false)
}

func TestDamageWhileRunningIsRepairedToo(t *testing.T) {
	t.Parallel()
	stopped, _ := storedFolder(t)
	for name, row := range map[string]struct {
		damage   disktest.Damage
		mostLost int64
	}{
		"a zeroed page": {disktest.ZeroPage(30), mostInAPage},
		"a flipped bit": {disktest.FlipBit(30), 0},
		"half":          {disktest.Truncate(50), 105},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := disktest.Copy(t, stopped)
			j := open(t, Options{Dir: dir})
			w := lead(t, j)
			c := cursor(t, w, "sink")
			check(t, w.Flush(t.Context()))
			// A server drops a block from memory after ten idle seconds. A restart does that at once.
			j.run().fail(errEnough)
			<-w.Done()
			check(t, j.Restart(t.Context()))
			row.damage.Apply(t, disktest.StreamFile(dir, "LOG", "msgs/1.blk"))
			if err := c.Read(t.Context(), func([]Event) error { return nil }); !errors.Is(err, ErrDamaged) {
				t.Fatalf("reading ended with %v", err)
			}
			check(t, j.Restart(t.Context()))
			w = lead(t, j)
			kept := len(waiting(t, w, cursor(t, w, "sink")))
			if lost := w.Loss().Changes; lost > row.mostLost || lost != int64(storedEvents-kept) {
				t.Errorf("%d are kept, and the loss is %+v", kept, w.Loss())
			}
		})
	}
}

func TestAHoleOnExternalServersIsCounted(t *testing.T) {
	t.Parallel()
	_, url := startServers(t, 1, func(*server.Options) {})
	j := open(t, Options{URL: url})
	w := lead(t, j)
	c := cursor(t, w, "sink")
	check(t, w.Flush(t.Context()))
	store(t, w, 0, 3, 10)
	store(t, w, 3, 4, 3<<19)
	store(t, w, 4, 5, 10)
	check(t, j.log.handle.DeleteMsg(t.Context(), 4)) // the change 1
	check(t, j.log.handle.DeleteMsg(t.Context(), 6)) // the first part of the change 3
	if err := c.Read(t.Context(), func([]Event) error { return nil }); !errors.Is(err, ErrDamaged) {
		t.Fatalf("reading ended with %v", err)
	}
	w = lead(t, j)
	same(t, "the loss", w.Loss(), Loss{Changes: 2, Records: 3, Stale: true})
	same(t, "the changes", ids(waiting(t, w, cursor(t, w, "sink"))), "0 2 4")
}

// Users have marks like the fixture. It is never written again: a new version adds another.
func TestAMarkOfVersion1(t *testing.T) {
	t.Parallel()
	data, err := os.ReadFile("testdata/mark-1")
	check(t, err)
	same(t, "the mark", decodeMark(data), mark{Version: 1, Last: 202, Counted: true, Totals: totals{200, 65536}})
	for bit := range 8 * len(data) {
		damaged := bytes.Clone(data)
		damaged[bit/8] ^= 1 << (bit % 8)
		same(t, "a damaged mark", decodeMark(damaged), mark{})
	}
}
