package filestore

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/minio/highwayhash"
)

// A block file is a run of messages. Numbers are little-endian, and the brackets hold only if the size has flagHeaders:
//
//	size(4) sequence(8) time(8) subjectSize(2) subject [headersSize(4) headers] body checksum(8)
const (
	prefixSize   = 22
	checksumSize = 8

	flagHeaders = 1 << 31
	// A message with one of these in its sequence says that the message of that sequence was deleted.
	flagErased    = 1 << 63
	flagTombstone = 1 << 62

	// No stream reaches this sequence. With the bound, the search through damaged bytes can skip nearly all checksums.
	mostSequence = 1 << 44
	// correctionBudget bounds the bytes that one repair hashes in search of flipped bits. It covers one message of 64 KiB.
	correctionBudget = 8 << 32
	// Compressed and sealed messages never hold this many zeros in a row, so such a run is a sector that was lost.
	sectorSize = 512
)

var le = binary.LittleEndian

// checksummer computes the server's checksums. Each file has a key of its own.
type checksummer struct{ digest *highwayhash.Digest64 }

func newChecksummer(name string) checksummer {
	key := sha256.Sum256([]byte(name))
	digest, _ := highwayhash.NewDigest64(key[:]) // the key has the right size
	return checksummer{digest}
}

func (c checksummer) sum(parts ...[]byte) uint64 {
	c.digest.Reset()
	for _, part := range parts {
		_, _ = c.digest.Write(part) // it never fails
	}
	return c.digest.Sum64()
}

// block reads and writes the messages of one block file.
type block struct{ checksummer }

func newBlock(stream string, number int) block {
	return block{newChecksummer(fmt.Sprintf("%s-%d", stream, number))}
}

// span is one message, or the damaged bytes between two.
type span struct {
	data      []byte
	damaged   bool
	sequence  uint64
	isDeleted bool
}

// messageAt returns the message that data starts with, if that is whole.
func (b block) messageAt(data []byte) (span, bool) {
	if len(data) < prefixSize+checksumSize {
		return span{}, false
	}
	size := int(le.Uint32(data) &^ flagHeaders)
	flagged := le.Uint64(data[4:])
	subjectSize := int(le.Uint16(data[20:]))
	sequence := flagged &^ (flagErased | flagTombstone)
	if size > len(data) || size < prefixSize+subjectSize+checksumSize || sequence > mostSequence {
		return span{}, false
	}
	subject, rest := data[prefixSize:][:subjectSize], data[prefixSize+subjectSize:size-checksumSize]
	if le.Uint32(data)&flagHeaders != 0 {
		// The checksum leaves the size of the headers out, so that is checked against the empty line that ends them.
		if len(rest) < 4 || int(le.Uint32(rest)) != bytes.Index(rest[4:], []byte("\r\n\r\n"))+4 {
			return span{}, false
		}
		rest = rest[4:]
	}
	whole := b.sum(data[4:20], subject, rest) == le.Uint64(data[size-checksumSize:])
	return span{data: data[:size], sequence: sequence, isDeleted: flagged != sequence}, whole
}

// split divides a file into spans. After damage it goes on at the next byte where a whole message starts.
func (b block) split(data []byte) (spans []span) {
	start := 0
	for at := 0; at < len(data); {
		message, whole := b.messageAt(data[at:])
		if !whole {
			at++
			continue
		}
		if at > start {
			spans = append(spans, span{data: data[start:at], damaged: true})
		}
		spans = append(spans, message)
		at = at + len(message.data)
		start = at
	}
	if start < len(data) {
		spans = append(spans, span{data: data[start:], damaged: true})
	}
	return spans
}

// correct returns the original message if the damaged bytes differ from it by a single bit. It tries every bit, which
// is worth the time because one message holds many events.
func (b block) correct(damaged []byte, budget *int64) (span, bool) {
	if len(damaged) < prefixSize || bytes.Contains(damaged, make([]byte, sectorSize)) {
		return span{}, false
	}
	bits := 8 * len(damaged)
	if int(le.Uint32(damaged)&^flagHeaders) != len(damaged) {
		bits = 32 // the size is wrong, so no other bit can be
	}
	cost := int64(bits) * int64(len(damaged))
	if cost > *budget {
		return span{}, false
	}
	*budget -= cost
	data := bytes.Clone(damaged)
	for bit := range bits {
		data[bit/8] ^= 1 << (bit % 8)
		if message, whole := b.messageAt(data); whole && len(message.data) == len(data) {
			return message, true
		}
		data[bit/8] ^= 1 << (bit % 8)
	}
	return span{}, false
}

func (b block) appendTombstone(data []byte, sequence uint64) []byte {
	data = le.AppendUint32(data, prefixSize+checksumSize)
	data = le.AppendUint64(le.AppendUint64(data, sequence|flagTombstone), uint64(time.Now().UnixNano()))
	return le.AppendUint64(le.AppendUint16(data, 0), b.sum(data[len(data)-16:]))
}
