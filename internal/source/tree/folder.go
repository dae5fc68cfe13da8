package tree

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"
)

const (
	folderPrefix = "landfall-source-"
	// sweepAge keeps a sweep from taking a folder that was just made, and is not locked yet.
	sweepAge = time.Minute
)

var lastSweep atomic.Int64

// Folder is a temporary folder that only its user can read. If its process is killed, a later one removes it.
type Folder struct {
	Path string
	held *os.File
}

// NewFolder makes a folder in the system's temporary folder.
func NewFolder() (*Folder, error) {
	parent, err := filepath.Abs(os.TempDir())
	if err == nil {
		parent, err = filepath.EvalSymlinks(parent)
	}
	folder := &Folder{}
	if err == nil {
		folder.Path, err = os.MkdirTemp(parent, folderPrefix)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot make a temporary folder; set TMPDIR to one that can be written: %w", err)
	}
	// A file system without locks gives none to a sweep either.
	folder.held, _ = hold(folder.Path)
	now, last := time.Now().UnixNano(), lastSweep.Load()
	if time.Duration(now-last) > sweepAge && lastSweep.CompareAndSwap(last, now) {
		sweep(parent)
	}
	return folder, nil
}

// Close removes the folder and all that is in it.
func (f *Folder) Close() error {
	err := os.RemoveAll(f.Path)
	if f.held != nil {
		_ = f.held.Close()
	}
	return err
}

// sweep removes the folders that no process holds.
func sweep(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), folderPrefix) {
			continue
		}
		info, err := entry.Info()
		if err == nil && time.Since(info.ModTime()) > sweepAge {
			removeIfAbandoned(filepath.Join(parent, entry.Name()), info)
		}
	}
}
