package tree

import (
	"fmt"
	"io"

	"github.com/landfall-dev/landfall/kube"
)

// Limits bound one version of a source. All but Files are in bytes.
type Limits struct {
	Download, Unpacked, File int64
	// Files counts folders and links too.
	Files int
}

// DefaultLimits returns the limits of every source.
func DefaultLimits() Limits {
	return Limits{Download: 256 << 20, Unpacked: 512 << 20, File: 64 << 20, Files: 100_000}
}

// TooLarge returns the error for something, such as "the download", that is over a limit in bytes.
func TooLarge(what string, limit int64) error {
	if limit%(1<<20) != 0 {
		return Invalid(fmt.Errorf("%s is larger than the limit of %d bytes", what, limit))
	}
	return Invalid(fmt.Errorf("%s is larger than the limit of %d MiB", what, limit>>20))
}

// TooManyFiles returns the error for a source that is over l.Files.
func (l Limits) TooManyFiles() error {
	return Invalid(fmt.Errorf("the source has more than the limit of %d files and folders", l.Files))
}

// Bounded returns a reader that fails with [TooLarge] once the source has more than limit bytes.
func Bounded(source io.Reader, what string, limit int64) io.Reader {
	return &bounded{source: source, what: what, limit: limit}
}

type bounded struct {
	source      io.Reader
	what        string
	limit, read int64
}

func (b *bounded) Read(p []byte) (int, error) {
	n, err := b.source.Read(p[:min(int64(len(p)), b.limit+1-b.read)])
	b.read += int64(n)
	if b.read > b.limit {
		return 0, TooLarge(b.what, b.limit)
	}
	return n, err
}

// Invalid marks an error that lies in a version's content, so that fetching it again cannot help. It then matches [kube.ErrInvalid].
func Invalid(err error) error {
	if err == nil {
		return nil
	}
	return invalid{err}
}

type invalid struct{ error }

func (e invalid) Unwrap() error      { return e.error }
func (invalid) Is(target error) bool { return target == kube.ErrInvalid }
