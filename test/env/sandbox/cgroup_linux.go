package sandbox

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// cgroupName is derived from the state directory, so that a later run can find what a killed one left.
func cgroupName(dir string) string {
	sum := sha256.Sum256([]byte(dir))
	return fmt.Sprintf("landfall-%x", sum[:6])
}

// cgroups returns the cluster's cgroup in each hierarchy: one under cgroup v2, one a controller under v1.
func cgroups(dir string) []string {
	mounts, _ := os.ReadFile("/proc/self/mounts")
	var paths []string
	for line := range strings.Lines(string(mounts)) {
		fields := strings.Fields(line)
		if len(fields) > 2 && strings.HasPrefix(fields[2], "cgroup") && strings.HasPrefix(fields[1], "/sys/fs/cgroup") {
			paths = append(paths, filepath.Join(fields[1], cgroupName(dir)))
		}
	}
	return paths
}

func createCgroups(dir string) error {
	for _, path := range cgroups(dir) {
		if err := os.MkdirAll(path, 0o755); err != nil {
			return fmt.Errorf("a real kubelet needs to create cgroups: %w", err)
		}
	}
	return nil
}

func removeCgroups(dir string) error {
	for _, path := range cgroups(dir) {
		// After a kill, the kernel may still be ending the containers.
		deadline := time.Now().Add(time.Minute)
		err := removeCgroup(path)
		for errors.Is(err, syscall.EBUSY) && time.Now().Before(deadline) {
			thawCgroups(dir)
			time.Sleep(50 * time.Millisecond)
			err = removeCgroup(path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func removeCgroup(path string) error {
	entries, err := os.ReadDir(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.IsDir() {
			if err := removeCgroup(filepath.Join(path, entry.Name())); err != nil {
				return err
			}
		}
	}
	return os.Remove(path)
}

// thawCgroups lets containers die: runc freezes a cgroup while it updates it, and under cgroup v1 a frozen process
// outlives SIGKILL.
func thawCgroups(dir string) {
	for _, path := range cgroups(dir) {
		_ = filepath.WalkDir(path, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Name() == "freezer.state" {
				_ = os.WriteFile(path, []byte("THAWED"), 0)
			}
			return nil
		})
	}
}
