package journal

import (
	"context"
	"errors"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/landfall-dev/landfall/test/env/disktest"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func supervise(t *testing.T, j *Journal) {
	var running sync.WaitGroup
	running.Go(func() { j.Supervise(t.Context()) })
	t.Cleanup(running.Wait)
}

func TestEveryStreamGoesOnAfterAFullDisk(t *testing.T) {
	t.Parallel()
	disk, large := disktest.Mount(t), noise(64<<10)
	j, log := openLogged(t, disk.Dir)
	jobs, err := j.Jobs(t.Context())
	check(t, err)
	w := lead(t, j)
	cursor(t, w, "sink")
	store(t, w, 0, 3, 10)
	for _, write := range []func(context.Context) error{
		func(ctx context.Context) error { return errors.Join(commit(ctx, w, 3, large), w.Flush(ctx)) },
		func(ctx context.Context) error { return j.Append(ctx, Event{ID: "job", Data: large}) },
		func(ctx context.Context) error { return j.Bury(ctx, "sink", Event{ID: "dead", Data: large}, "400") },
		func(ctx context.Context) error { return jobs.PutInput(ctx, "ticket", large) },
	} {
		free := disk.Fill()
		for what, err := range map[string]error{"the write": write(t.Context()), "the journal": j.Err(), "a restart": j.Restart(t.Context())} {
			if !errors.Is(err, ErrDiskFull) {
				t.Fatalf("on a full disk %s gives %v", what, err)
			}
		}
		<-w.Done()
		free()
		check(t, j.Restart(t.Context()))
		w = lead(t, j)
		same(t, "the loss", w.Loss(), Loss{})
		check(t, write(t.Context()))
	}
	same(t, "the events", ids(take(t, cursor(t, w, "sink"), 5)), "0 1 2 3 job")
	same(t, "dead letters", len(deadLetters(t, j)), 1)
	input, err := jobs.Input(t.Context(), "ticket")
	check(t, err)
	same(t, "the input", len(input), len(large))
	same(t, "an error about damage", strings.Contains(log.String(), "ERROR"), false)
}

func TestAnIdleStoreNoticesAFullDiskAndARequestWaitsForRoom(t *testing.T) {
	t.Parallel()
	disk := disktest.Mount(t)
	j := open(t, Options{Dir: disk.Dir})
	supervise(t, j)
	free := disk.Fill()
	sandboxtest.Eventually(t, "the full disk", func() bool { return errors.Is(j.Err(), ErrDiskFull) })
	tries, freeOnce := 0, sync.OnceFunc(free)
	check(t, j.Retry(t.Context(), func() error {
		defer freeOnce()
		tries++
		return j.Append(t.Context(), Event{ID: "job"})
	}))
	same(t, "tries", tries, 2)
}

// A disk can also be out of inodes, and then the server fails at its next file and not at its next byte.
func TestADiskWithoutInodesIsFull(t *testing.T) {
	t.Parallel()
	disk := disktest.Mount(t)
	j := open(t, Options{Dir: disk.Dir})
	supervise(t, j)
	const useUpInodes = `mount -o remount,nr_inodes=64 "$0" && mkdir "$0/many" && cd "$0/many" && ! touch $(seq 64)`
	check(t, exec.Command("sh", "-c", useUpInodes, disk.Dir).Run())
	sandboxtest.Eventually(t, "the full disk", func() bool { return errors.Is(j.Err(), ErrDiskFull) })
	check(t, exec.Command("mount", "-o", "remount,nr_inodes=1000", disk.Dir).Run())
	check(t, j.Retry(t.Context(), func() error { return j.Append(t.Context(), Event{ID: "job"}) }))
}
