package journal

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/nats-io/nats-server/v2/server"
)

// ErrLocked is returned for a state folder that another process has open.
var ErrLocked = errors.New("another landfall process is using it")

// syncInterval bounds what a power cut can lose. Syncing every write costs several times the CPU.
const syncInterval = time.Second

type embedded struct {
	dir    string
	lock   *flock.Flock
	server *server.Server
	log    serverLog
}

func startEmbedded(dir string) (*embedded, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("state folder: %w", err)
	}
	e := &embedded{dir: dir, lock: flock.New(filepath.Join(dir, "lock"))}
	e.log.diskFull, e.log.setDiskFull = context.WithCancel(context.Background())
	if locked, err := e.lock.TryLock(); err != nil {
		return nil, fmt.Errorf("state folder %s: %w", dir, err)
	} else if !locked {
		return nil, fmt.Errorf("state folder %s: %w", dir, ErrLocked)
	}
	err := e.start()
	if err != nil {
		e.stop()
		return nil, e.explain(err)
	}
	return e, nil
}

func (e *embedded) start() (err error) {
	// The server's own folders are open to the group, and the state folder may have been made by the user.
	if err := os.MkdirAll(filepath.Join(e.dir, server.JetStreamStoreDir), 0o700); err != nil {
		return err
	}
	e.server, err = server.NewServer(&server.Options{
		ServerName: "landfall", DontListen: true, NoSigs: true, DisableJetStreamBanner: true,
		JetStream: true, StoreDir: e.dir, SyncInterval: syncInterval,
		// By default the limit follows the free space at each start, and streams that exceed it do not load.
		JetStreamMaxStore: math.MaxInt64 / 2, JetStreamMaxMemory: 64 << 20,
	})
	if err != nil {
		return err
	}
	e.server.SetLogger(&e.log, false, false)
	e.server.Start()
	if !e.server.JetStreamEnabled() || !e.server.ReadyForConnections(time.Minute) {
		return errors.New("the store did not start")
	}
	return nil
}

func (e *embedded) stop() {
	if e.server != nil {
		e.server.Shutdown()
		e.server.WaitForShutdown()
	}
	_ = e.lock.Unlock() // the process's end would do the same
}

// folderError is an error that has been explained.
type folderError struct{ error }

func (e folderError) Unwrap() error { return e.error }

func (e *embedded) explain(err error) error {
	if errors.As(err, &folderError{}) {
		return err
	}
	if e.log.diskFull.Err() != nil || saysDiskFull(err.Error()) {
		err = errors.New("the disk is full; free some space and start again, and the feed goes on where it was")
	} else if fault := e.log.fault.Load(); fault != nil {
		err = fmt.Errorf("%w (the store said: %s)", err, *fault)
	}
	return folderError{fmt.Errorf("state folder %s: %w", e.dir, err)}
}

// The server passes errors on as text. These are the words of Unix, for a disk and a quota, and of Windows.
func saysDiskFull(text string) bool {
	return strings.Contains(text, "no space left") || strings.Contains(text, "quota exceeded") || strings.Contains(text, "not enough space")
}

// serverLog keeps the server's first error. Clients learn only that JetStream does not answer.
type serverLog struct {
	fault       atomic.Pointer[string]
	diskFull    context.Context
	setDiskFull func()
}

func (l *serverLog) Errorf(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if l.fault.CompareAndSwap(nil, &text); saysDiskFull(text) {
		l.setDiskFull()
	}
}

func (l *serverLog) Fatalf(format string, args ...any) { l.Errorf(format, args...) }
func (*serverLog) Warnf(string, ...any)                {}
func (*serverLog) Noticef(string, ...any)              {}
func (*serverLog) Debugf(string, ...any)               {}
func (*serverLog) Tracef(string, ...any)               {}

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
