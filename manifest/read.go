package manifest

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/landfall-dev/landfall/internal/base/filescope"
	"github.com/landfall-dev/landfall/internal/base/interrupt"
	"github.com/landfall-dev/landfall/internal/base/textfile"
)

// Reader reads manifests. The zero value is ready to use.
type Reader struct {
	Recursive bool         // also read a directory's subdirectories
	Stdin     io.Reader    // what the path "-" reads; os.Stdin if nil
	Warn      func(*Error) // told, in input order, of what is legal but suspect, such as a repeated key
}

// Read reads files, directories and URLs with a zero Reader.
func Read(paths ...string) ([]Object, error) {
	return Reader{}.Read(context.Background(), paths...)
}

// Parse reads the objects in data with a zero Reader.
func Parse(name string, data []byte) ([]Object, error) {
	return Reader{}.Parse(name, data)
}

// Read returns the objects at the paths, in order. A path is a file, a directory (its .yaml, .yml and .json files),
// an http or https URL, or "-".
//
// The error is the context's, or Errors with every input error. In that case the objects that could be read are
// returned too; of an object given twice, the first. A file that SOPS has encrypted is an input error.
func (r Reader) Read(ctx context.Context, paths ...string) ([]Object, error) {
	in := input{scope: filescope.From(ctx)}
	names := make([]string, len(paths))
	for i, path := range paths {
		switch {
		case path == "-":
			names[i] = "stdin"
			r.readStdin(ctx, &in, names[i])
		case textfile.IsURL(path):
			names[i] = textfile.URLName(path)
			in.load(names[i], func(limit int) (string, error) { return fetch(ctx, path, limit) })
		default:
			names[i] = path
			r.readPath(ctx, &in, path)
		}
	}
	return in.objects(ctx, strings.Join(names, ", "), r.Warn)
}

// Parse is like Read for bytes in memory. The name stands for the file in objects and errors.
func (r Reader) Parse(name string, data []byte) ([]Object, error) {
	in := input{scope: &filescope.Scope{}}
	in.load(name, func(limit int) (string, error) {
		if len(data) > limit {
			return "", errInputSize
		}
		return string(data), nil
	})
	return in.objects(context.Background(), name, r.Warn)
}

func (r Reader) readStdin(ctx context.Context, in *input, name string) {
	stdin := r.Stdin
	if stdin == nil {
		stdin = os.Stdin
	}
	in.load(name, func(limit int) (string, error) { return readStream(ctx, stdin, limit) })
}

func (r Reader) readPath(ctx context.Context, in *input, path string) {
	if info, err := in.scope.Stat(path); err == nil && info.IsDir() {
		r.readDir(ctx, in, path)
		return
	}
	in.load(path, func(limit int) (string, error) { return readFile(ctx, path, limit) })
}

// readDir does not follow links to directories, so it cannot loop.
func (r Reader) readDir(ctx context.Context, in *input, dir string) {
	entries, err := in.scope.ReadDir(dir)
	if err != nil {
		in.fail(dir, filescope.Reason(err))
	}
	for _, entry := range entries {
		if ctx.Err() != nil || in.refusal != nil {
			return
		}
		path := filepath.Join(dir, entry.Name())
		switch {
		case entry.IsDir() && r.Recursive:
			r.readDir(ctx, in, path)
		case entry.IsDir():
			in.skippedDirs = true
		case textfile.IsManifest(entry.Name()):
			in.load(path, func(limit int) (string, error) { return readFile(ctx, path, limit) })
		case r.Recursive:
			if err := in.scope.CheckNotHidden(path, entry); err != nil {
				in.fail(path, filescope.Reason(err))
			}
		}
	}
}

// A read cannot be interrupted, and neither can the opening of a named pipe. So one that is blocked when the context
// ends lasts until its stream next yields or closes.
func readFile(ctx context.Context, path string, limit int) (string, error) {
	text, err := interrupt.Run(ctx, func() (string, error) {
		file, err := filescope.From(ctx).Open(path)
		if err != nil {
			return "", err
		}
		defer func() { _ = file.Close() }()
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > int64(limit) {
			return "", errInputSize
		}
		return readAll(file, limit)
	})
	return text, filescope.Reason(err)
}

func fetch(ctx context.Context, address string, limit int) (string, error) {
	text, err := textfile.Download(ctx, address, limit)
	switch {
	case errors.Is(err, textfile.ErrTooLarge):
		return "", errInputSize
	case err == nil && textfile.IsWebPage(text):
		return "", errors.New("the server sent a web page, not a manifest; use the address of the raw file")
	}
	return text, err
}

func readStream(ctx context.Context, stream io.Reader, limit int) (string, error) {
	return interrupt.Run(ctx, func() (string, error) { return readAll(stream, limit) })
}

func readAll(source io.Reader, limit int) (string, error) {
	data, err := io.ReadAll(io.LimitReader(source, int64(limit)+1))
	if err != nil {
		return "", err
	}
	if len(data) > limit {
		return "", errInputSize
	}
	return string(data), nil
}
