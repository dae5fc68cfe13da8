package pipeline_test

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/internal/app/events/journal"
	"github.com/landfall-dev/landfall/test/env/disktest"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestADamagedBacklogIsCountedAndEveryObjectStillArrives(t *testing.T) {
	const objects = 60
	state := t.TempDir()
	b, hook := newRig(t, journal.Options{Dir: state}), newConsumer(t)
	hook.answerWith(down)
	stop, _ := b.run(b.webhook("hook", hook))
	for i := range objects {
		b.put(fmt.Sprint("x", i), noise(i, 600))
	}
	b.awaitMetric("sink_lag_events", "hook", objects)
	stop()
	b.journal.Close()

	for name, row := range map[string]struct {
		damage disktest.Damage
		says   string
	}{
		"a zeroed page":  {disktest.ZeroPage(40), "list again"},
		"the first page": {disktest.ZeroPage(0), "list again"},
		"half":           {disktest.Truncate(50), "go back to before the loss"},
		"no file":        {disktest.Remove, "go back to before the loss"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := disktest.Copy(t, state)
			row.damage.Apply(t, disktest.StreamFile(dir, "LOG", "msgs/1.blk"))
			again, hook := newRig(t, journal.Options{Dir: dir}), newConsumer(t)
			again.namespace = b.namespace
			again.run(again.webhook("hook", hook))
			sandboxtest.Eventually(t, "every object", func() bool { return len(hook.received()) >= objects })
			seen, inferred := map[string]bool{}, 0
			for _, event := range hook.received() {
				seen[event.String()] = true
				if event.Data.Inferred {
					inferred++
				}
			}
			said := regexp.MustCompile(`has lost (\d+) stored events.*` + row.says).FindStringSubmatch(again.log.String())
			if len(seen) != objects || said == nil {
				t.Fatalf("%d objects arrived, and the log says:\n%s", len(seen), &again.log)
			}
			lost, _ := strconv.Atoi(said[1])
			if row.says == "list again" && lost != inferred {
				t.Errorf("%d changes are said to be lost, and %d were inferred", lost, inferred)
			}
			again.awaitMetric("sink_events_lost_total", "hook", float64(lost))
			again.awaitMetric("sink_lag_events", "hook", 0)
		})
	}
}

func TestAFeedThatMeetsDamageWhileItRunsGoesOn(t *testing.T) {
	b, hook := newRig(t, journal.Options{}), newConsumer(t)
	slow := make(chan struct{})
	hook.answerWith(func(cloudEvent, int) (int, bool) {
		<-slow
		return 200, true
	})
	b.run(b.webhook("hook", hook))
	for i := range 3 {
		b.put(fmt.Sprint("x", i), "")
		b.awaitMetric("sink_lag_events", "hook", float64(i+1))
	}
	stream, err := b.journal.JetStream().Stream(t.Context(), b.journal.StreamName("LOG"))
	check(t, err)
	newest, err := stream.GetLastMsgForSubject(t.Context(), b.journal.Subject("log.feed.events"))
	check(t, err)
	check(t, stream.DeleteMsg(t.Context(), newest.Sequence))
	close(slow)
	b.log.await(t, "has lost 1 stored events")
	sandboxtest.Eventually(t, "every object", func() bool { return len(replay(t, hook.received())) == 3 })
}

func TestTheCommandsSayWhatIsDamaged(t *testing.T) {
	t.Parallel()
	state := disktest.Copy(t, "testdata/format-1")
	check(t, os.Rename(state+"/jetstream/G", state+"/jetstream/$G"))
	disktest.FlipBit(50).Apply(t, disktest.StreamFile(state, "DEAD", "msgs/1.blk"))
	disktest.FlipBit(50).Apply(t, disktest.StreamFile(state, "DEAD", "meta.inf"))
	disktest.ZeroPage(0).Apply(t, disktest.StreamFile(state, "LOG", "msgs/1.blk"))
	output := finish(t, os.DevNull, 0, "dead-letters", "--state", state)
	holds(t, output, `warning: .*LANDFALL_default_DEAD was damaged .* with nothing lost`)
	holds(t, output, `error: .*LANDFALL_default_LOG was damaged \(1.blk\) and has lost \d+`)
	holds(t, output, `/x2 `)
	if again := finish(t, os.DevNull, 0, "dead-letters", "--state", state); strings.Contains(again, "damaged") {
		t.Errorf("the next run says:\n%s", again)
	}
}
