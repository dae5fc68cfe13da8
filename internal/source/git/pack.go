package git

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"

	"github.com/landfall-dev/landfall/internal/source/tree"
)

func maxObjects(limits tree.Limits) int { return 2 * limits.Files }

func tooManyObjects(limits tree.Limits) error {
	return tree.Invalid(fmt.Errorf("the repository has more than the limit of %d objects to fetch", maxObjects(limits)))
}

// unpacker reads one pack into a store. It checks each size before it inflates anything, and holds no object in memory.
type unpacker struct {
	store       *store
	limits      tree.Limits
	commitsOnly bool

	inflated int64
	objects  int
	// ids has the objects by their offsets in the pack. A delta waits under its base's offset or hash until that is known.
	ids     map[int64]plumbing.Hash
	waiting map[base][]delta
	input   *bufio.Reader
	output  *bufio.Writer
}

type base struct {
	offset int64
	id     plumbing.Hash
}

type delta struct {
	offset int64
	place  place
}

// unpack drops a delta whose base never comes. Whoever needs that object finds it missing.
func unpack(ctx context.Context, pack io.Reader, into *store, limits tree.Limits, commitsOnly bool) error {
	u := &unpacker{
		store: into, limits: limits, commitsOnly: commitsOnly, ids: map[int64]plumbing.Hash{}, waiting: map[base][]delta{},
		input: bufio.NewReader(nil), output: bufio.NewWriterSize(nil, 32<<10),
	}
	scanner := packfile.NewScanner(pack)
	_, count, err := scanner.Header()
	for ; err == nil && count > 0; count-- {
		err = u.next(ctx, scanner)
	}
	if err == nil {
		_, err = scanner.Checksum()
	}
	return err
}

func (u *unpacker) next(ctx context.Context, scanner *packfile.Scanner) error {
	header, err := scanner.NextObjectHeader()
	if err != nil {
		return err
	}
	if err := u.spend(ctx, uint64(header.Length)); err != nil {
		return err
	}
	if u.commitsOnly && (header.Type == plumbing.BlobObject || header.Type == plumbing.TreeObject) {
		return nil
	}
	u.objects++
	if u.objects > maxObjects(u.limits) {
		return tooManyObjects(u.limits)
	}
	inflate := func(w io.Writer) error {
		_, _, err := scanner.NextObject(w)
		return err
	}
	if !header.Type.IsDelta() {
		id, err := u.store.add(header.Type, header.Length, inflate)
		if err != nil {
			return err
		}
		u.ids[header.Offset] = id
		return u.release(ctx, header.Offset, id)
	}
	instructions, err := u.store.append(header.Type, header.Length, inflate)
	if err != nil {
		return err
	}
	needs, id := base{header.OffsetReference, header.Reference}, header.Reference
	if header.Type == plumbing.OFSDeltaObject {
		id = u.ids[header.OffsetReference]
	}
	u.waiting[needs] = append(u.waiting[needs], delta{header.Offset, instructions})
	if !u.store.has(id) {
		return nil
	}
	return u.release(ctx, header.OffsetReference, id)
}

// release applies the deltas that wait for an object, and then those that wait for their results.
func (u *unpacker) release(ctx context.Context, offset int64, id plumbing.Hash) error {
	for known := []base{{offset, id}}; len(known) > 0; known = known[1:] {
		for _, key := range []base{{offset: known[0].offset}, {id: known[0].id}} {
			for _, d := range u.waiting[key] {
				result, err := u.apply(ctx, u.store.places[known[0].id], d.place)
				if err != nil {
					return err
				}
				u.ids[d.offset], known = result, append(known, base{d.offset, result})
			}
			delete(u.waiting, key)
		}
	}
	return nil
}

// spend counts an object's size. A file's own limit is checked when it is written, where the error can name it.
func (u *unpacker) spend(ctx context.Context, size uint64) error {
	if size > uint64(u.limits.Unpacked-u.inflated) {
		return tree.TooLarge("the unpacked source", u.limits.Unpacked)
	}
	u.inflated += int64(size)
	return ctx.Err()
}

func (u *unpacker) apply(ctx context.Context, source, instructions place) (plumbing.Hash, error) {
	u.input.Reset(u.store.section(instructions))
	sourceSize, sourceErr := binary.ReadUvarint(u.input)
	size, err := binary.ReadUvarint(u.input)
	if sourceErr != nil || err != nil || sourceSize != uint64(source.size) {
		return plumbing.ZeroHash, errMalformed
	}
	if err := u.spend(ctx, size); err != nil {
		return plumbing.ZeroHash, err
	}
	return u.store.add(source.kind, int64(size), func(w io.Writer) error {
		u.output.Reset(w)
		if err := patch(ctx, u.output, u.store.section(source), u.input, int64(size)); err != nil {
			return err
		}
		return u.output.Flush()
	})
}

// patch follows a delta's instructions, as gitformat-pack defines them, until it has written size bytes.
func patch(ctx context.Context, result io.Writer, source *io.SectionReader, instructions *bufio.Reader, size int64) error {
	const isCopy, sizeOfZero = 0x80, 0x10000
	for size > 0 && ctx.Err() == nil {
		code, err := instructions.ReadByte()
		if err != nil || code == 0 {
			return errMalformed
		}
		from, length := io.Reader(instructions), int64(code)
		if code&isCopy != 0 {
			// The low seven bits say which bytes follow: four of an offset and three of a length.
			var fields int64
			for bit := range 7 {
				if code&(1<<bit) == 0 {
					continue
				}
				value, err := instructions.ReadByte()
				if err != nil {
					return errMalformed
				}
				fields |= int64(value) << (8 * bit)
			}
			length = fields >> 32
			if length == 0 {
				length = sizeOfZero
			}
			from = io.NewSectionReader(source, fields&0xffffffff, length)
		}
		if length > size {
			return errMalformed
		}
		if _, err := io.CopyN(result, from, length); err == io.EOF {
			return errMalformed
		} else if err != nil {
			return err
		}
		size -= length
	}
	return ctx.Err()
}
