//go:build unix

package tree

import (
	"io/fs"
	"os"
	"syscall"
)

// hold locks a folder until the file is closed or the process ends. Unlike a process ID, a lock means the same in every container.
func hold(path string) (*os.File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

func removeIfAbandoned(path string, info fs.FileInfo) {
	if stat, ok := info.Sys().(*syscall.Stat_t); !ok || int(stat.Uid) != os.Getuid() {
		return
	}
	if held, err := hold(path); err == nil {
		_ = (&Folder{Path: path, held: held}).Close()
	}
}
