package filestore

import (
	"encoding/binary"

	"github.com/nats-io/nats-server/v2/server/avl"
)

const (
	indexFile    = "index.db"
	indexMagic   = 11
	indexVersion = 4
)

// index says which messages a stream had when the server last wrote index.db: at a stop, after a purge, and every
// two minutes. The zero value knows of none.
type index struct {
	last uint64
	live avl.SequenceSet
}

// isIndexWhole checks the index's checksum. That tells a damaged index from one whose version parseIndex cannot read.
func isIndexWhole(stream string, data []byte) bool {
	end := len(data) - checksumSize
	return end >= 2 && newChecksummer(stream).sum(data[:end]) == le.Uint64(data[end:])
}

// parseIndex reads an index that is whole.
func parseIndex(data []byte) index {
	if data[0] != indexMagic || data[1] != indexVersion {
		return index{}
	}
	r := &numbers{rest: data[2:]}
	r.skip(4) // messages, bytes, and the first sequence and time
	x := index{last: r.next()}
	r.skip(1) // the last time
	for subjects := r.next(); subjects > 0 && !r.failed; subjects-- {
		r.skipBytes(r.next())
		r.skip(3) // messages, and the first and last block
	}
	for blocks := r.next(); blocks > 0 && !r.failed; blocks-- {
		r.skip(2) // the block's number and bytes
		first, _, last, _, deletions := r.next(), r.next(), r.next(), r.next(), r.next()
		r.skip(2) // messages that expire or are scheduled
		deleted := &avl.SequenceSet{}
		if deletions > 0 {
			set, size, err := avl.Decode(r.rest)
			if err != nil {
				return index{}
			}
			deleted = set
			r.skipBytes(uint64(size))
		}
		for sequence := max(first, 1); sequence <= last; sequence++ {
			if !deleted.Exists(sequence) {
				x.live.Insert(sequence)
			}
		}
	}
	if r.failed {
		return index{}
	}
	return x
}

// numbers reads a run of varints.
type numbers struct {
	rest   []byte
	failed bool
}

func (r *numbers) next() uint64 {
	value, size := binary.Uvarint(r.rest)
	r.failed = r.failed || size <= 0
	if r.failed {
		return 0
	}
	r.rest = r.rest[size:]
	return value
}

func (r *numbers) skip(count int) {
	for range count {
		r.next()
	}
}

func (r *numbers) skipBytes(count uint64) {
	r.failed = r.failed || count > uint64(len(r.rest))
	if !r.failed {
		r.rest = r.rest[count:]
	}
}
