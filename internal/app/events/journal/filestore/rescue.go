package filestore

import (
	"os"
	"path/filepath"
	"strings"
)

const rescuedSuffix = ".rescued"

// Rescue copies a block file that a running server is about to truncate. The next Repair starts from the copy.
func Rescue(path string) error {
	if _, err := os.Stat(path + rescuedSuffix); err == nil {
		return nil // an earlier copy was made before the file was truncated, so it holds more
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return replace(path+rescuedSuffix, data)
}

func (r *repair) restoreRescued(files []os.DirEntry) error {
	for _, file := range files {
		name, rescued := strings.CutSuffix(file.Name(), rescuedSuffix)
		if !rescued {
			continue
		}
		// The index describes the truncated file, so it would have the rescued messages deleted.
		if err := removeIfExists(filepath.Join(r.messages(), indexFile)); err != nil {
			return err
		}
		if err := os.Rename(filepath.Join(r.messages(), file.Name()), filepath.Join(r.messages(), name)); err != nil {
			return err
		}
	}
	return nil
}
