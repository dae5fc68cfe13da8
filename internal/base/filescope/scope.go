// Package filescope says how the files of one input are read: which of them may be reached, how large they may be, and
// who decrypts them. A scope travels in the context, so that the public readers need no place for it.
package filescope

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"syscall"

	"github.com/landfall-dev/landfall/internal/base/smallfile"
)

// ErrOutside is a path or a link that leaves a confined scope. It does not tell whether anything is there.
var ErrOutside = errors.New("it leads outside the repository")

// Scope is safe for concurrent use. The zero value reaches every file, and decrypts none.
type Scope struct {
	// Decrypter may be nil.
	Decrypter Decrypter

	// root is set in a confined scope, whose paths are relative to it. So are those in its errors.
	root          *os.Root
	bytes, weight atomic.Int64
	// share and reserve are set by DrawOn.
	share   *Share
	reserve func() error
}

// Confined returns a scope for a folder whose content is not trusted. The caller closes it.
func Confined(folder string) (*Scope, error) {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil, errors.Join(errors.New("the repository's folder cannot be opened"), errors.Unwrap(err))
	}
	return &Scope{root: root}, nil
}

// Close lets go of a confined scope's folder.
func (s *Scope) Close() {
	s.share.keep(s.size())
	if s.root != nil {
		_ = s.root.Close()
	}
}

type contextKey struct{}

// With returns a context in which files are read through the scope.
func With(ctx context.Context, s *Scope) context.Context {
	return context.WithValue(ctx, contextKey{}, s)
}

// From returns the context's scope, or else the zero one.
func From(ctx context.Context) *Scope {
	if s, found := ctx.Value(contextKey{}).(*Scope); found {
		return s
	}
	return &Scope{}
}

// IsConfined reports whether the input must reach nothing of this process's own.
func (s *Scope) IsConfined() bool { return s.root != nil }

// Stat is [os.Stat].
func (s *Scope) Stat(path string) (fs.FileInfo, error) {
	if s.root == nil {
		return os.Stat(path)
	}
	info, err := s.root.Stat(path)
	return info, reworded(err)
}

// Lstat is [os.Lstat].
func (s *Scope) Lstat(path string) (fs.FileInfo, error) {
	if s.root == nil {
		return os.Lstat(path)
	}
	info, err := s.root.Lstat(path)
	return info, reworded(err)
}

// reworded goes by the text of os.Root's refusal, since that error is not exported.
func reworded(err error) error {
	if failed, found := errors.AsType[*fs.PathError](err); found && failed.Err.Error() == "path escapes from parent" {
		return &fs.PathError{Op: failed.Op, Path: failed.Path, Err: ErrOutside}
	}
	return err
}

// Open is [os.Open]. A confined scope opens only regular files, and counts them towards its limit.
func (s *Scope) Open(path string) (*os.File, error) {
	if s.root == nil {
		return os.Open(path)
	}
	info, err := s.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, &fs.PathError{Op: "open", Path: path, Err: errors.New("it is not a regular file")}
	}
	if err := s.Count(info.Size()); err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	file, err := s.root.Open(path)
	return file, reworded(err)
}

// ReadSmall is [smallfile.Read].
func (s *Scope) ReadSmall(path string) ([]byte, error) {
	file, err := s.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := smallfile.ReadAll(file)
	return data, at(path, err)
}

// at puts the given path in an error, in place of the one on this machine that an open file knows.
func at(path string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: "read", Path: path, Err: Reason(err)}
}

// Reason drops the operation and the path from the error of a file.
func Reason(err error) error {
	if failed, found := errors.AsType[*fs.PathError](err); found {
		return failed.Err
	}
	return err
}

// ReadDir is [os.ReadDir].
func (s *Scope) ReadDir(path string) ([]fs.DirEntry, error) {
	if s.root == nil {
		return os.ReadDir(path)
	}
	if !filepath.IsLocal(path) {
		return nil, at(path, ErrOutside)
	}
	entries, err := fs.ReadDir(s.root.FS(), filepath.ToSlash(filepath.Clean(path)))
	if err == nil {
		err = s.Count(int64(len(entries)) * entryBytes)
	}
	if err != nil {
		return nil, at(path, reworded(err))
	}
	return entries, nil
}

// largeFiles are the extensions of what Git LFS usually holds.
var largeFiles = []string{".png", ".jpg", ".jpeg", ".gif", ".svg", ".pdf", ".zip", ".gz", ".tgz", ".tar", ".jar", ".bin"}

// CheckNotHidden is for an entry that a recursive walk passes over. In a confined scope, a link to itself stands for what
// could not be fetched, such as a submodule. To pass over its manifests, or those of a linked folder that the walk does not
// come to by itself, would have their objects pruned.
func (s *Scope) CheckNotHidden(path string, entry fs.DirEntry) error {
	if s.root == nil || entry.Type() != fs.ModeSymlink || slices.Contains(largeFiles, filepath.Ext(path)) {
		return nil
	}
	info, err := s.Stat(path)
	if errors.Is(err, syscall.ELOOP) || errors.Is(err, ErrOutside) {
		return err
	}
	if err == nil && info.IsDir() && !s.staysInItsFolder(path) {
		return at(path, errors.New("it is a link to a folder, which recursive does not follow; remove it, and name that folder in files"))
	}
	return nil
}

func (s *Scope) staysInItsFolder(link string) bool {
	folder, folderErr := s.Resolve(filepath.Dir(link))
	target, targetErr := s.Resolve(link)
	relative, err := filepath.Rel(folder, target)
	return errors.Join(folderErr, targetErr, err) == nil && filepath.IsLocal(relative)
}

// Resolve returns a path without links. It is absolute, unless the scope is confined.
func (s *Scope) Resolve(path string) (string, error) {
	if s.root == nil {
		return resolved(path)
	}
	if _, err := s.Stat(path); err != nil {
		return "", err
	}
	top, topErr := resolved(s.root.Name())
	target, err := resolved(s.root.Name() + string(filepath.Separator) + path)
	if err := errors.Join(topErr, err); err != nil {
		return "", at(path, err)
	}
	return filepath.Rel(top, target)
}

func resolved(path string) (string, error) {
	path, err := filepath.EvalSymlinks(path)
	if err != nil || filepath.IsAbs(path) {
		return path, err
	}
	path, err = filepath.Abs(path)
	if err != nil {
		return "", err
	}
	// The working directory may have links of its own.
	return filepath.EvalSymlinks(path)
}
