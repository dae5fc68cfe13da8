package git

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/landfall-dev/landfall/internal/source/tree"
)

// store keeps fetched objects in one temporary file, inflated and end to end. Only their places are in memory.
type store struct {
	folder *tree.Folder
	file   *os.File
	size   int64
	places map[plumbing.Hash]place
}

type place struct {
	offset, size int64
	kind         plumbing.ObjectType
}

func newStore() (*store, error) {
	folder, err := tree.NewFolder()
	if err != nil {
		return nil, err
	}
	file, err := os.Create(filepath.Join(folder.Path, "objects"))
	if err != nil {
		_ = folder.Close()
		return nil, err
	}
	return &store{folder: folder, file: file, places: map[plumbing.Hash]place{}}, nil
}

func (s *store) close() error {
	_ = s.file.Close()
	return s.folder.Close()
}

// append adds what fill writes, which must be of the stated size.
func (s *store) append(kind plumbing.ObjectType, size int64, fill func(io.Writer) error) (place, error) {
	writer := io.NewOffsetWriter(s.file, s.size)
	if err := fill(writer); err != nil {
		return place{}, err
	}
	if written, _ := writer.Seek(0, io.SeekCurrent); written != size {
		return place{}, errMalformed
	}
	s.size += size
	return place{s.size - size, size, kind}, nil
}

// add stores an object under the hash of its content. So no server can give other files for a commit than it has.
func (s *store) add(kind plumbing.ObjectType, size int64, fill func(io.Writer) error) (plumbing.Hash, error) {
	hasher := plumbing.NewHasher(kind, size)
	added, err := s.append(kind, size, func(w io.Writer) error { return fill(io.MultiWriter(w, hasher)) })
	if err != nil {
		return plumbing.ZeroHash, err
	}
	id := hasher.Sum()
	if s.has(id) {
		s.size = added.offset
	} else {
		s.places[id] = added
	}
	return id, nil
}

func (s *store) has(id plumbing.Hash) bool {
	_, found := s.places[id]
	return found
}

func (s *store) section(p place) *io.SectionReader {
	return io.NewSectionReader(s.file, p.offset, p.size)
}

func (s *store) read(id plumbing.Hash) (stored, error) {
	if s == nil || !s.has(id) {
		return stored{}, fmt.Errorf("%w %s", errMissing, id)
	}
	p := s.places[id]
	return stored{p.kind, p.size, func() (io.ReadCloser, error) { return io.NopCloser(s.section(p)), nil }}, nil
}
