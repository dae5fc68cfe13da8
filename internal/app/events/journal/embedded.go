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

	// serving is the server that requests are checked against. After it fails, it stays here until its replacement is
	// ready, so that requests fail at once meanwhile.
	serving atomic.Pointer[serverRun]
	// newest is the server that new connections go to.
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
	// failed is cancelled, with the cause, once the server cannot be relied on.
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
	e.serving.Store(run)
	if err != nil {
		e.close()
		return nil, e.explain(err)
	}
	return e, nil
}

// start starts a server. It returns a run even with an error, because explain reads the run's log.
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
	_ = e.lock.Unlock() // the lock is freed anyway when the process exits
}

// folderError is an error that already names the state folder and the cause, so explain leaves it as it is.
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
		return e.downError(run)
	}
	if logged := run.log.firstError.Load(); logged != nil {
		err = fmt.Errorf("%w (the store said: %s)", err, *logged)
	}
	return folderError{fmt.Errorf("state folder %s: %w", e.dir, err)}
}

// storeDownError is the error of every request between the moment that a server fails and its restart.
type storeDownError struct{ error }

func (e storeDownError) Unwrap() error { return e.error }

func (e *embedded) downError(run *serverRun) error {
	return folderError{fmt.Errorf("state folder %s: %w", e.dir, storeDownError{context.Cause(run.failed)})}
}

// WithoutURL drops the URL that an error quotes, which may hold credentials.
func WithoutURL(err error) error {
	var quoting *url.Error
	switch {
	case !errors.As(err, &quoting):
		return err
	case quoting.Op == "parse": // the cause of a parse error quotes a part of the URL
		return errors.New("the URL is not valid")
	}
	return quoting.Err
}
