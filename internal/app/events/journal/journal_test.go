package journal

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/landfall-dev/landfall/manifest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, options Options) *Journal {
	t.Helper()
	j, err := Open(t.Context(), options)
	check(t, err)
	t.Cleanup(j.Close)
	return j
}

func lead(t *testing.T, j *Journal) *Writer {
	t.Helper()
	w, err := j.Lead(t.Context())
	check(t, err)
	t.Cleanup(func() { _ = w.Close(t.Context()) })
	return w
}

func cursor(t *testing.T, w *Writer, name string) *Cursor {
	t.Helper()
	c, err := w.Cursor(t.Context(), name)
	check(t, err)
	return c
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(data) // it never fails
	return data
}

// commit adds the change numbered n, and stores that number as the state that it leads to.
func commit(ctx context.Context, w *Writer, n int, data []byte) error {
	id := strconv.Itoa(n)
	event := Event{ID: id, Data: data, Resource: "pods", Object: manifest.ID{Kind: "Pod", Namespace: fmt.Sprint("ns", n%2), Name: "p" + id}}
	return w.Commit(ctx, &event, map[string][]byte{"last": []byte(id)})
}

var errEnough = errors.New("enough")

// take reads and passes the next events.
func take(t *testing.T, c *Cursor, count int) (taken []Event) {
	t.Helper()
	err := c.Read(t.Context(), func(events []Event) error {
		events = events[:min(len(events), count-len(taken))]
		c.Advance(events, slices.Repeat([]bool{true}, len(events)))
		taken = append(taken, events...)
		if len(taken) == count {
			return errEnough
		}
		return nil
	})
	if !errors.Is(err, errEnough) {
		t.Fatal(err)
	}
	return taken
}

func ids(events []Event) string {
	var all []string
	for _, event := range events {
		all = append(all, event.ID)
	}
	return strings.Join(all, " ")
}

func same[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func TestEachSinkGoesOnWhereItStopped(t *testing.T) {
	t.Parallel()
	options, large := Options{Dir: t.TempDir()}, noise(3<<20)
	j := open(t, options)
	w := lead(t, j)
	fast, slow := cursor(t, w, "fast"), cursor(t, w, "slow")
	check(t, w.Commit(t.Context(), nil, map[string][]byte{"large": large, "gone": {1}}))
	check(t, commit(t.Context(), w, 1, nil))
	check(t, commit(t.Context(), w, 2, large))
	check(t, w.Commit(t.Context(), nil, map[string][]byte{"gone": nil}))
	check(t, w.Flush(t.Context()))
	for range 2 {
		check(t, j.Append(t.Context(), Event{ID: "job"}))
	}
	check(t, commit(t.Context(), w, 3, nil))
	events := take(t, fast, 4)
	slow.Advance(events, []bool{true, false, false, true})
	check(t, w.Close(t.Context()))

	if _, err := Open(t.Context(), options); !errors.Is(err, ErrLocked) {
		t.Fatalf("a second Open gave %v", err)
	}
	j.Close()
	w = lead(t, open(t, options))
	same(t, "abandoned", fmt.Sprint(w.Abandoned()), "map[fast:0 slow:2]")
	fast, slow = cursor(t, w, "fast"), cursor(t, w, "slow")
	late, values := cursor(t, w, "late"), w.Load("")
	same(t, "the state", string(values["last"]) == "3" && bytes.Equal(values["large"], large) && values["gone"] == nil, true)
	same(t, "done out of turn", slow.IsDone(events[3]) && !slow.IsDone(events[1]), true)
	check(t, commit(t.Context(), w, 4, nil))
	same(t, "fast", ids(take(t, fast, 1)), "4")
	same(t, "late", ids(take(t, late, 1)), "4")
	events = take(t, slow, 4)
	same(t, "slow", ids(events), "2 job 3 4")
	same(t, "an event of 3 MiB", bytes.Equal(events[0].Data, large), true)
}

// A power cut takes the end of a file, at any byte.
func TestATornLogIsConsistent(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	j := open(t, Options{Dir: dir})
	w := lead(t, j)
	c := cursor(t, w, "sink")
	for n := 1; n <= 12; n++ {
		check(t, commit(t.Context(), w, n, noise(200)))
		take(t, c, 1)
	}
	check(t, w.Close(t.Context()))
	j.Close()
	for _, percent := range []int64{23, 50, 71, 99} {
		torn := t.TempDir()
		check(t, os.CopyFS(torn, os.DirFS(dir)))
		block := filepath.Join(torn, "jetstream/$G/streams/LANDFALL_default_LOG/msgs/1.blk")
		info, err := os.Stat(block)
		check(t, err)
		check(t, os.Truncate(block, info.Size()*percent/100))
		j := open(t, Options{Dir: torn})
		w := lead(t, j)
		events, err := j.Recent(t.Context(), 0, Filter{}, 100)
		check(t, err)
		same(t, "the state of the last event left", string(w.Load("last")["last"]), strconv.Itoa(len(events)))
		c := cursor(t, w, "sink")
		behind := int(c.Lag().Events)
		check(t, commit(t.Context(), w, 100, nil))
		same(t, "the next event", take(t, c, behind+1)[behind].ID, "100")
	}
}

func TestTheLogIsTrimmedBehindTheSlowestSink(t *testing.T) {
	t.Parallel()
	options, data := Options{Dir: t.TempDir()}, noise(2<<20)
	j := open(t, options)
	w := lead(t, j)
	cursor(t, w, "removed")
	check(t, w.Commit(t.Context(), nil, map[string][]byte{"early": {1}}))
	check(t, w.Close(t.Context()))

	w = lead(t, j)
	slow := cursor(t, w, "slow")
	fill := func(from, to int) uint64 {
		for n := from; n < to; n++ {
			check(t, commit(t.Context(), w, n, data))
		}
		check(t, w.Flush(t.Context()))
		state, err := j.log.state(t.Context())
		check(t, err)
		return state.FirstSeq
	}
	same(t, "the first record while a sink needs it", fill(0, 36), 1)
	same(t, "the sink's first event", take(t, slow, 36)[0].ID, "0")
	same(t, "trimmed once the sink has passed", fill(36, 54) > 1, true)
	check(t, w.Close(t.Context()))
	j.Close()

	w = lead(t, open(t, options))
	same(t, "a value from the trimmed part", len(w.Load("early")), 1)
	same(t, "the next event", take(t, cursor(t, w, "slow"), 1)[0].ID, "36")
	returned := cursor(t, w, "removed")
	same(t, "the events missed", strconv.FormatInt(returned.Missed, 10), take(t, returned, 1)[0].ID)
}

func TestCommitsWaitAtTheBound(t *testing.T) {
	t.Parallel()
	w := lead(t, open(t, Options{Dir: t.TempDir(), Backlog: 1 << 20}))
	c := cursor(t, w, "sink")
	check(t, commit(t.Context(), w, 1, noise(1<<20)))
	check(t, w.Flush(t.Context()))
	same(t, "full", c.Lag().Full, true)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	same(t, "a commit at the bound", commit(ctx, w, 2, nil), context.DeadlineExceeded)
	same(t, "the state", string(w.Load("last")["last"]), "1")
	waiting := make(chan error)
	go func() { waiting <- commit(t.Context(), w, 3, nil) }()
	same(t, "the events", ids(take(t, c, 2)), "1 3")
	check(t, <-waiting)
}

func TestReadingTheLogBack(t *testing.T) {
	t.Parallel()
	j := open(t, Options{Dir: t.TempDir()})
	w := lead(t, j)
	for n := range 60 {
		check(t, commit(t.Context(), w, n, nil))
		if n%2 == 0 {
			check(t, w.Flush(t.Context()))
		}
	}
	check(t, w.Flush(t.Context()))
	check(t, j.Append(t.Context(), Event{ID: "job"}))
	recent := func(before Sequence, filter Filter) []Event {
		events, err := j.Recent(t.Context(), before, filter, 3)
		check(t, err)
		return events
	}
	page := recent(0, Filter{})
	same(t, "the newest", ids(page), "59 58 57")
	same(t, "the next page", ids(recent(page[1].Sequence, Filter{Kind: "pod", Namespace: "ns1"})), "57 55 53")
	same(t, "by name", ids(recent(0, Filter{Kind: "pods.", Name: "p0"})), "0")
	same(t, "another group", ids(recent(0, Filter{Kind: "pods.apps"})), "")

	var followed []Event
	err := j.Follow(t.Context(), page[2].Sequence, Filter{Allow: func(e Event) bool { return e.ID != "58" }}, func(event Event) error {
		followed = append(followed, event)
		if len(followed) == 2 {
			return errEnough
		}
		return commit(t.Context(), w, 60, nil)
	})
	same(t, "the end", err, errEnough)
	same(t, "followed", ids(followed), "59 60")
}

func deadLetters(t *testing.T, j *Journal) (letters []DeadLetter) {
	t.Helper()
	check(t, j.DeadLetters(t.Context(), func(letter DeadLetter) error {
		letters = append(letters, letter)
		return nil
	}))
	return letters
}

func TestDeadLetters(t *testing.T) {
	t.Parallel()
	j, large := open(t, Options{Dir: t.TempDir()}), noise(2<<20)
	c := cursor(t, lead(t, j), "hook")
	check(t, j.Bury(t.Context(), "hook", Event{ID: "large", Data: large}, "413"))
	for range 2 { // as after a crash before the position was stored
		check(t, j.Bury(t.Context(), "hook", Event{ID: "small"}, "400"))
	}
	letters := deadLetters(t, j)
	same(t, "letters", len(letters), 2)
	check(t, j.Resend(t.Context(), letters[0]))
	check(t, j.Discard(t.Context(), letters[1]))
	again := take(t, c, 1)[0]
	same(t, "sent again", again.OnlyFor == "hook" && again.ID == "large" && bytes.Equal(again.Data, large), true)
	state, err := j.dead.state(t.Context())
	check(t, err)
	same(t, "messages left", state.Msgs, 0)
}

func TestANewerFormatIsRefused(t *testing.T) {
	t.Parallel()
	options := Options{Dir: t.TempDir()}
	j := open(t, options)
	config := j.log.handle.CachedInfo().Config
	config.Metadata[formatKey] = strconv.Itoa(format + 1)
	_, err := j.js.UpdateStream(t.Context(), config)
	check(t, err)
	j.Close()
	if _, err := Open(t.Context(), options); err == nil || !strings.Contains(err.Error(), "use a newer one") {
		t.Fatalf("got %v", err)
	}
}
