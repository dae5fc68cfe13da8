package journal

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/landfall-dev/landfall/internal/base/delay"
)

const (
	probeEvery = time.Second
	// A disk that does not take one more page is full.
	pageSize = 4 << 10
	// leastRoom keeps a store that has just been restarted from failing at its first writes.
	leastRoom = 256 << 10
	// awaitEvery is how often a caller that waits for the store polls it.
	awaitEvery = 20 * time.Millisecond
)

// Err says why the embedded server has failed, such as by ErrDiskFull. It is nil while the server works, and always
// with external servers.
func (j *Journal) Err() error {
	if j.embedded == nil {
		return nil
	}
	if run := j.embedded.serving.Load(); run.failed.Err() != nil {
		return j.embedded.downError(run)
	}
	return nil
}

// Await waits until the store works. It reports false if the context ends first.
func (j *Journal) Await(ctx context.Context) bool {
	for j.Err() != nil && delay.For(ctx, awaitEvery) {
		continue
	}
	return ctx.Err() == nil
}

// Retry runs a request. If it fails because the embedded server is down, Retry waits for Supervise to restart the
// server, and runs it again. The request must be safe to repeat, since the failed try may have taken effect.
func (j *Journal) Retry(ctx context.Context, request func() error) error {
	for {
		if err := request(); !errors.As(err, &storeDownError{}) || !j.Await(ctx) {
			return err
		}
	}
}

// Supervise restarts the embedded server whenever it has failed, as soon as its disk has room. It returns when the
// context ends.
func (j *Journal) Supervise(ctx context.Context) {
	e := j.embedded
	if e == nil {
		return
	}
	for e.awaitServerDown(ctx) {
		if err := j.Err(); err != nil {
			e.log.Error(fmt.Sprintf("%v; nothing is stored until that is put right, and then all goes on by itself", err))
		}
		// The pause comes first, so that a server which fails again at once does not make this loop spin.
		for logged := ""; delay.For(ctx, probeEvery/4); {
			err := j.Restart(ctx)
			if err == nil {
				e.log.Info(fmt.Sprintf("state folder %s works again", e.dir))
				break
			}
			if !errors.Is(err, ErrDiskFull) && err.Error() != logged && ctx.Err() == nil {
				logged = err.Error()
				e.log.Error(logged + "; trying again")
			}
			delay.For(ctx, probeEvery*3/4)
		}
	}
}

// awaitServerDown waits until the server fails, and reports false if the context ends first. It also probes the disk,
// so that an idle agent notices a full disk before a job does.
func (e *embedded) awaitServerDown(ctx context.Context) bool {
	for run := e.serving.Load(); ; {
		select {
		case <-ctx.Done():
			return false
		case <-run.failed.Done():
			return ctx.Err() == nil
		case <-time.After(probeEvery):
		}
		if err := e.probe(pageSize); err != nil {
			run.fail(err)
		} else if !run.server.JetStreamEnabled() {
			run.fail(errors.New("the store has shut down"))
		}
	}
}

// probe writes a file, since the free space that the system reports knows nothing of quotas or a read-only mount.
func (e *embedded) probe(size int64) error {
	path := filepath.Join(e.dir, "probe")
	data := make([]byte, size)
	_, _ = rand.Read(data) // zeros would take no room on a disk that compresses
	defer func() { _ = os.Remove(path) }()
	if err := os.WriteFile(path, data, 0o600); err != nil {
		return writeError(err)
	}
	return nil
}

// Restart replaces an embedded server that has failed, and repairs its files on the way. It does nothing to one that
// works. The Journal and its JobLog stay valid, but a Writer ends when the server fails.
func (j *Journal) Restart(ctx context.Context) error {
	e := j.embedded
	if e == nil {
		return nil
	}
	e.restarting.Lock()
	defer e.restarting.Unlock()
	if e.closed {
		return nats.ErrConnectionClosed
	} else if j.Err() == nil {
		return nil
	}
	if err := j.restart(ctx); err != nil {
		return folderError{fmt.Errorf("state folder %s: %w", e.dir, err)}
	}
	return nil
}

func (j *Journal) restart(ctx context.Context) error {
	e := j.embedded
	if err := e.probe(leastRoom + e.refusedBytes.Load()); err != nil {
		return err
	}
	e.newest.Load().stop()
	run, err := e.start()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, openPatience)
	defer cancel()
	defer context.AfterFunc(run.failed, cancel)()
	for j.conn.ConnectedServerId() != run.server.ID() && delay.For(ctx, awaitEvery) {
		continue
	}
	// The repair may have removed a stream's configuration.
	for _, config := range j.configs() {
		_, err = j.openStream(ctx, config)
		if err != nil {
			break
		}
	}
	if run.failed.Err() != nil {
		return context.Cause(run.failed)
	} else if err != nil {
		return err
	}
	e.refusedBytes.Store(0)
	e.serving.Store(run)
	return nil
}
