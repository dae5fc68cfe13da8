// Package chartfiles says which files a chart and its values are made from. Package chart loads them, and the digest of
// a release hashes them, so the two cannot disagree.
package chartfiles

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"helm.sh/helm/v4/pkg/ignore"

	"github.com/landfall-dev/landfall/internal/base/filescope"
)

// Folder reads a chart's folder by Helm's rules. Helm's own walk is not used, because it logs each symbolic link,
// cannot be interrupted, and reads all of a wrong folder before it misses Chart.yaml.
type Folder struct {
	Path string
	// Admit is asked before each file and folder is read. Its name has slashes, and is relative to Path.
	Admit func(name string, size int64) error
	// Take is given each file, in the order of the names.
	Take func(name string, data []byte) error

	scope *filescope.Scope
	rules *ignore.Rules
}

// Walk reads through the context's scope.
func (f Folder) Walk(ctx context.Context) error {
	f.scope = filescope.From(ctx)
	text, err := f.scope.ReadSmall(filepath.Join(f.Path, ignore.HelmIgnore))
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		f.rules, err = ignore.Parse(bytes.NewReader(WithoutMark(text)))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", ignore.HelmIgnore, err)
	}
	f.rules.AddDefaults()
	return f.visit(ctx, ".", nil)
}

// visit reads a file, or all that is in a folder. It follows symbolic links, so it needs the parents to notice a circle.
func (f Folder) visit(ctx context.Context, name string, parents []fs.FileInfo) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	location := filepath.Join(f.Path, filepath.FromSlash(name))
	info, err := f.scope.Stat(location)
	if err != nil {
		link, linkErr := f.scope.Lstat(location)
		if linkErr == nil && f.rules.Ignore(name, link) {
			return nil
		}
		return unreadable(name, err)
	}
	switch {
	case f.rules.Ignore(name, info):
		return nil
	case info.Mode().IsRegular():
		return f.read(name, location, info.Size())
	case !info.IsDir():
		return fmt.Errorf("%s is not a regular file; list it in .helmignore", name)
	case slices.ContainsFunc(parents, func(parent fs.FileInfo) bool { return os.SameFile(parent, info) }):
		return fmt.Errorf("%s is a link to a folder that contains it", name)
	}
	if err := f.Admit(name, 0); err != nil {
		return err
	}
	entries, err := f.scope.ReadDir(location)
	if err != nil {
		return unreadable(name, err)
	}
	for _, entry := range entries {
		if err := f.visit(ctx, path.Join(name, entry.Name()), append(parents, info)); err != nil {
			return err
		}
	}
	return nil
}

func (f Folder) read(name, location string, size int64) error {
	if err := f.Admit(name, size); err != nil {
		return err
	}
	file, err := f.scope.Open(location)
	if err != nil {
		return unreadable(name, err)
	}
	defer func() { _ = file.Close() }()
	data := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	if _, err := data.ReadFrom(file); err != nil {
		return unreadable(name, err)
	}
	return f.Take(name, data.Bytes())
}

func unreadable(name string, err error) error {
	return fmt.Errorf("cannot read %s: %w", name, filescope.Reason(err))
}
