package journal

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/nats-io/nats-server/v2/server"
)

// Errors of a state folder.
var (
	// ErrLocked is returned for a state folder that another process has open.
	ErrLocked   = errors.New("another landfall process is using it")
	ErrDiskFull = errors.New("the disk is full")
)

// syncInterval bounds what a power cut can lose. Syncing every write costs several times the CPU.
const syncInterval = time.Second

// embedded is a state folder, and the server on it. A server that has failed is replaced by a new one.
type embedded struct {
	dir   string
	log   *slog.Logger
	lock  *flock.Flock
	marks *marks

	// serving is the run that requests go by. It stays a failed one until the next is ready for them.
	serving atomic.Pointer[serverRun]
	// newest is the run that connections go to.
	newest atomic.Pointer[serverRun]
	// refusedBytes is the size of the largest message that the serving run has failed to store.
	refusedBytes atomic.Int64

	restarting sync.Mutex
	closed     bool
}

// serverRun is one server, from its start to its stop.
type serverRun struct {
	server *server.Server
	log    serverLog
	// failed ends, with the cause, once the server cannot be relied on.
	failed context.Context
	fail   context.CancelCauseFunc
}

func startEmbedded(dir string, log *slog.Logger) (*embedded, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("state folder: %w", err)
	}
	e := &embedded{dir: dir, log: log, lock: flock.New(filepath.Join(dir, "lock"))}
	if locked, err := e.lock.TryLock(); err != nil {
		return nil, fmt.Errorf("state folder %s: %w", dir, err)
	} else if !locked {
		return nil, fmt.Errorf("state folder %s: %w", dir, ErrLocked)
	}
	e.marks = loadMarks(dir)
	run, err := e.start()
	if e.serving.Store(run); err != nil {
		e.close()
		return nil, e.explain(err)
	}
	return e, nil
}

// start returns a run even if it fails.
func (e *embedded) start() (run *serverRun, err error) {
	run = &serverRun{}
	run.failed, run.fail = context.WithCancelCause(context.Background())
	run.log.fail = run.fail
	// The server's own folders are open to the group, and the state folder may have been made by the user.
	if err := os.MkdirAll(filepath.Join(e.dir, server.JetStreamStoreDir), 0o700); err != nil {
		return run, err
	}
	if err := e.repair(); err != nil {
		return run, err
	}
	run.server, err = server.NewServer(&server.Options{
		ServerName: "landfall", DontListen: true, NoSigs: true, DisableJetStreamBanner: true,
		JetStream: true, StoreDir: e.dir, SyncInterval: syncInterval,
		// By default the limit follows the free space at each start, and streams that exceed it do not load.
		JetStreamMaxStore: math.MaxInt64 / 2, JetStreamMaxMemory: 64 << 20,
	})
	if err != nil {
		return run, err
	}
	run.server.SetLogger(&run.log, false, false)
	run.server.Start()
	if !run.server.JetStreamEnabled() || !run.server.ReadyForConnections(time.Minute) {
		run.stop()
		return run, errors.New("the store did not start")
	}
	e.newest.Store(run)
	return run, nil
}

func (r *serverRun) stop() {
	if r != nil {
		r.server.Shutdown()
		r.server.WaitForShutdown()
	}
}

// InProcessConn lets the client reconnect to the server that has replaced a failed one.
func (e *embedded) InProcessConn() (net.Conn, error) { return e.newest.Load().server.InProcessConn() }

func (e *embedded) close() {
	e.restarting.Lock()
	defer e.restarting.Unlock()
	e.closed = true
	e.newest.Load().stop()
	e.marks.close()
	_ = e.lock.Unlock() // the process's end would do the same
}

// folderError is an error that has been explained.
type folderError struct{ error }

func (e folderError) Unwrap() error { return e.error }

func (e *embedded) explain(err error) error {
	if errors.As(err, &folderError{}) {
		return err
	}
	run := e.serving.Load()
	if saysDiskFull(err.Error()) {
		run.fail(ErrDiskFull)
	}
	if run.failed.Err() != nil {
		return e.failure(run)
	}
	if fault := run.log.fault.Load(); fault != nil {
		err = fmt.Errorf("%w (the store said: %s)", err, *fault)
	}
	return folderError{fmt.Errorf("state folder %s: %w", e.dir, err)}
}

// storeFailure is the error of every request from a server's failure until its restart.
type storeFailure struct{ error }

func (e storeFailure) Unwrap() error { return e.error }

func (e *embedded) failure(run *serverRun) error {
	return folderError{fmt.Errorf("state folder %s: %w", e.dir, storeFailure{context.Cause(run.failed)})}
}

// WithoutURL drops the URL that an error quotes, which may hold credentials.
func WithoutURL(err error) error {
	var quoting *url.Error
	switch {
	case !errors.As(err, &quoting):
		return err
	case quoting.Op == "parse": // its cause quotes a part
		return errors.New("the URL is not valid")
	}
	return quoting.Err
}
