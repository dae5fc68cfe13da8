package tree

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
)

const (
	maxPathBytes = 1024
	// maxNameBytes bounds all paths and link targets together, since some are kept in memory.
	maxNameBytes = 16 << 20
	// An LFS pointer is a file of less than 1024 bytes that starts with this line.
	lfsPointerStart, lfsPointerBytes = "version https://git-lfs.github.com/spec/v1\n", 1024
)

// Writer makes a tree from entries that nobody has checked. Paths are relative, with slashes.
// It makes the links last, so nothing is ever written through one.
type Writer struct {
	limits   Limits
	folder   *Folder
	folders  map[string]bool
	links    map[string]string
	unusable map[string]string
	buffer   []byte

	entries, nameBytes int
	written            int64
}

// NewWriter starts an empty tree. The caller defers Discard.
func NewWriter(limits Limits) (*Writer, error) {
	folder, err := NewFolder()
	if err != nil {
		return nil, err
	}
	return &Writer{
		limits: limits, folder: folder, buffer: make([]byte, 32<<10),
		folders: map[string]bool{".": true}, links: map[string]string{}, unusable: map[string]string{},
	}, nil
}

// Discard removes the tree, unless Finish has handed it over.
func (w *Writer) Discard() {
	if w.folder != nil {
		_ = w.folder.Close()
	}
}

// Finish makes the links and returns the tree.
func (w *Writer) Finish(commit Commit) (*Tree, error) {
	if err := w.writeLinks(); err != nil {
		return nil, err
	}
	finished := &Tree{Commit: commit, Dir: w.folder.Path, folder: w.folder, unusable: w.unusable}
	w.folder = nil
	return finished, nil
}

// Folder adds a folder. The folders above any entry are added with it.
func (w *Writer) Folder(name string) error {
	name, wanted, err := w.admit(name, "")
	if !wanted {
		return err
	}
	return w.makeFolder(name)
}

// File adds a file of a stated size. No file is executable.
func (w *Writer) File(name string, size int64, content io.Reader) error {
	name, wanted, err := w.admit(name, "")
	if !wanted {
		return err
	}
	if size < 0 || size > w.limits.File {
		return TooLarge("the file "+Line(name), w.limits.File)
	}
	w.written += size
	if w.written > w.limits.Unpacked {
		return TooLarge("the unpacked source", w.limits.Unpacked)
	}
	var file *os.File
	for left := size; file == nil || left > 0; {
		piece := w.buffer[:min(left, int64(len(w.buffer)))]
		if _, err := io.ReadFull(content, piece); err != nil {
			return fmt.Errorf("%s: %w", Line(name), err)
		}
		if size < lfsPointerBytes && bytes.HasPrefix(piece, []byte(lfsPointerStart)) {
			w.unusable[name] = "is stored in Git LFS, which is not fetched"
			return nil
		}
		if file == nil {
			file, err = os.OpenFile(w.onDisk(name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
			if err != nil {
				return writeError(name, err)
			}
			defer func() { _ = file.Close() }()
		}
		if _, err := file.Write(piece); err != nil {
			return writeError(name, err)
		}
		left -= int64(len(piece))
	}
	return writeError(name, file.Close())
}

// Copy adds a file with the content of an earlier one, for an archive's hard link.
func (w *Writer) Copy(name, earlier string) error {
	if filepath.IsLocal(earlier) {
		if file, err := os.Open(w.onDisk(path.Clean(earlier))); err == nil {
			defer func() { _ = file.Close() }()
			if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
				return w.File(name, info.Size(), file)
			}
		}
	}
	return w.Unusable(name, "is a hard link to "+Line(earlier)+", which is not a file of the source")
}

// Link adds a symbolic link.
func (w *Writer) Link(name, target string) error {
	name, wanted, err := w.admit(name, target)
	if !wanted {
		return err
	}
	if _, taken := w.links[name]; taken {
		return writeError(name, fs.ErrExist)
	}
	w.links[name] = target
	return nil
}

// Unusable adds a path that fails whoever reads it. The reason follows the path in a sentence: "is a submodule".
func (w *Writer) Unusable(name, reason string) error {
	name, wanted, err := w.admit(name, reason)
	if wanted {
		w.unusable[name] = reason
	}
	return err
}

// admit checks and counts an entry, and makes the folders above it. A .git folder is not wanted, since Git would obey the config in it.
func (w *Writer) admit(name, kept string) (clean string, wanted bool, err error) {
	if err := w.count(len(name) + len(kept)); err != nil {
		return "", false, err
	}
	if len(name) > maxPathBytes {
		return "", false, TooLarge("the path "+Line(name), maxPathBytes)
	}
	if !filepath.IsLocal(name) || filepath.ToSlash(name) != name {
		return "", false, Invalid(fmt.Errorf("the path %q leads out of the source", Line(name)))
	}
	clean = path.Clean(name)
	for part := range strings.SplitSeq(clean, "/") {
		if strings.EqualFold(part, ".git") {
			return "", false, nil
		}
	}
	err = w.makeParent(clean)
	return clean, err == nil, err
}

func (w *Writer) count(nameBytes int) error {
	w.entries, w.nameBytes = w.entries+1, w.nameBytes+nameBytes
	if w.entries > w.limits.Files {
		return w.limits.TooManyFiles()
	}
	if w.nameBytes > maxNameBytes {
		return TooLarge("the list of the source's paths", maxNameBytes)
	}
	return nil
}

func (w *Writer) makeParent(name string) error {
	parent := path.Dir(name)
	if w.folders[parent] {
		return nil
	}
	if err := w.count(len(parent)); err != nil {
		return err
	}
	if err := w.makeParent(parent); err != nil {
		return err
	}
	return w.makeFolder(parent)
}

func (w *Writer) makeFolder(name string) error {
	if w.folders[name] {
		return nil
	}
	w.folders[name] = true
	return writeError(name, os.Mkdir(w.onDisk(name), 0o755))
}

func (w *Writer) onDisk(name string) string {
	return w.folder.Path + string(filepath.Separator) + filepath.FromSlash(name)
}

// writeError leaves out the temporary folder's name, which would make the same failure read differently each time.
func writeError(name string, err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, fs.ErrExist) {
		return Invalid(fmt.Errorf("the source has the path %s twice", Line(name)))
	}
	if errors.Is(err, syscall.ENAMETOOLONG) || errors.Is(err, syscall.EINVAL) {
		return Invalid(fmt.Errorf("no file can have the name %q here", Line(name)))
	}
	if cause := errors.Unwrap(err); cause != nil {
		err = cause
	}
	return fmt.Errorf("cannot write %s to the temporary folder: %w", Line(name), err)
}
