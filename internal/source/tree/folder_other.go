//go:build !unix

package tree

import (
	"errors"
	"io/fs"
	"os"
	"time"
)

func hold(string) (*os.File, error) { return nil, errors.ErrUnsupported }

// removeIfAbandoned goes by age, since this system cannot lock a folder.
func removeIfAbandoned(path string, info fs.FileInfo) {
	if time.Since(info.ModTime()) > 30*24*time.Hour {
		_ = os.RemoveAll(path)
	}
}
