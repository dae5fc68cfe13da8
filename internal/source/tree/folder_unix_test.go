//go:build unix

package tree

import (
	"os"
	"testing"
	"time"
)

func TestOnlyAbandonedFoldersAreSwept(t *testing.T) {
	parent := t.TempDir()
	t.Setenv("TMPDIR", parent)
	folder := func(age time.Duration, killed bool) string {
		made, err := NewFolder()
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = made.Close() })
		if killed {
			_ = made.held.Close()
		}
		_ = os.Chtimes(made.Path, time.Time{}, time.Now().Add(-age))
		return made.Path
	}
	foreign, _ := os.MkdirTemp(parent, "other")
	_ = os.Chtimes(foreign, time.Time{}, time.Now().Add(-time.Hour))
	kept := map[string]bool{folder(time.Hour, false): true, folder(-time.Hour, true): true, folder(time.Hour, true): false, foreign: true}
	lastSweep.Store(0)
	folder(0, false)
	for path, want := range kept {
		if _, err := os.Stat(path); (err == nil) != want {
			t.Errorf("%s: %v, want it kept: %v", path, err, want)
		}
	}
}
