package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/gofrs/flock"
)

const (
	tempPrefix = "landfall-sandbox-"
	lockFile   = "sandbox.lock" // locked for as long as the owner lives; marks the directory as a sandbox's
	ownerFile  = "owner.pid"
	stateFile  = "state.json"
)

// stateDir is a directory that this process owns.
type stateDir struct {
	path string
	lock *flock.Flock
}

// claimed holds every stateDir until it is removed. The garbage collector closes a file that nothing refers to,
// which would unlock the directory of a running cluster and let the next start remove it.
var claimed sync.Map

// claim takes path, or a new temporary directory, and clears away what killed runs left behind.
func claim(path string) (dir *stateDir, err error) {
	sweep()
	if path == "" {
		path, err = os.MkdirTemp("", tempPrefix)
	} else {
		err = errors.Join(removeAbandoned(path), os.MkdirAll(path, 0o700))
	}
	if err != nil {
		return nil, err
	}
	path, err = realPath(path)
	if err != nil {
		return nil, err
	}
	if entries, _ := os.ReadDir(path); len(entries) > 0 && !exists(filepath.Join(path, lockFile)) {
		return nil, fmt.Errorf("%s holds other files, and a sandbox removes its directory: name an empty one", path)
	}
	dir = &stateDir{path, flock.New(filepath.Join(path, lockFile))}
	// Wait a little, because other processes take the lock for an instant to see whether the directory is in use.
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if _, err := dir.lock.TryLockContext(ctx, 10*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("a sandbox is already up in %s", path)
	} else if err != nil {
		return nil, err
	}
	claimed.Store(dir, nil)
	err = errors.Join(
		os.WriteFile(filepath.Join(path, ownerFile), []byte(strconv.Itoa(os.Getpid())), 0o600),
		os.MkdirAll(filepath.Join(path, "log"), 0o700))
	if err != nil {
		return nil, errors.Join(err, dir.remove())
	}
	return dir, nil
}

func (d *stateDir) remove() error {
	defer claimed.Delete(d)
	defer func() { _ = d.lock.Close() }()
	// Remove the cgroups first. If that fails, the directory must stay, since a later run finds them by its path.
	if err := removeCgroups(d.path); err != nil {
		return err
	}
	// Remove the lock file last, because Down takes its absence to mean that everything is gone.
	entries, _ := os.ReadDir(d.path)
	for _, entry := range entries {
		if name := entry.Name(); name != lockFile && name != ownerFile {
			if err := os.RemoveAll(filepath.Join(d.path, name)); err != nil {
				return err
			}
		}
	}
	return os.RemoveAll(d.path)
}

func sweep() {
	entries, _ := os.ReadDir(os.TempDir())
	for _, entry := range entries {
		if entry.IsDir() && strings.HasPrefix(entry.Name(), tempPrefix) {
			_ = removeAbandoned(filepath.Join(os.TempDir(), entry.Name())) // it may be another user's
		}
	}
}

// removeAbandoned removes path if it is the directory of a sandbox whose owner has died.
func removeAbandoned(path string) error {
	if !exists(filepath.Join(path, ownerFile)) || !exists(filepath.Join(path, lockFile)) {
		return nil
	}
	path, err := realPath(path)
	if err != nil {
		return err
	}
	dir := &stateDir{path, existingLock(path)}
	if locked, err := dir.lock.TryLock(); err != nil || !locked {
		return err
	}
	return dir.remove()
}

// owned reports whether a living process runs a sandbox in dir.
func owned(dir string) bool {
	lock := existingLock(dir)
	defer func() { _ = lock.Close() }()
	free, err := lock.TryRLock()
	return err == nil && !free
}

func existingLock(dir string) *flock.Flock {
	return flock.New(filepath.Join(dir, lockFile), flock.SetFlag(os.O_RDONLY))
}

// Down stops the cluster in dir, whichever process owns it. It is no error if there is none.
func Down(ctx context.Context, dir string) error {
	if owned(dir) {
		if err := terminateOwner(dir); err != nil {
			return fmt.Errorf("stop the sandbox in %s: %w", dir, err)
		}
	}
	for owned(dir) {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(50 * time.Millisecond):
		}
	}
	return removeAbandoned(dir)
}

func terminateOwner(dir string) error {
	text, err := os.ReadFile(filepath.Join(dir, ownerFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil // it is already stopping
	} else if err != nil {
		return err
	}
	pid, err := strconv.Atoi(string(text))
	if err != nil {
		return err
	}
	owner, err := os.FindProcess(pid)
	if err != nil {
		return err
	}
	return owner.Signal(syscall.SIGTERM)
}

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
