// Package filestore checks and repairs the files of a JetStream stream while its server is stopped.
//
// The NATS server cuts a block file off at its first damaged message, and with that drops the whole ones behind it.
// It also skips a stream whose configuration is damaged. So the files are put right before the server sees them.
// The layouts are those of the server's filestore.go, without compression or encryption.
package filestore

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server/avl"
)

// Stream is the files of one stream.
type Stream struct {
	// Dir is the stream's folder. Its last element is the stream's name.
	Dir string
	// Last is a sequence that the stream is known to have reached, or zero. It shows what a truncated file has lost.
	Last uint64
	// Quarantine is the folder that keeps damaged block files as they were found.
	Quarantine string
}

// Damage is what a repair found. The zero value means nothing.
type Damage struct {
	// Files are the names of the damaged files. A file that is missing, or was cut between two messages, is not named.
	Files []string
	// Lost counts the messages that are gone.
	Lost int
}

func (s Stream) name() string     { return filepath.Base(s.Dir) }
func (s Stream) messages() string { return filepath.Join(s.Dir, "msgs") }
func blockFile(number int) string { return strconv.Itoa(number) + ".blk" }

type repair struct {
	Stream
	Damage
	index  index
	budget int64

	// present and deleted hold the sequences of the messages and of the tombstones that were read.
	present, deleted avl.SequenceSet
	// unread holds the sequences that damaged bytes may have held.
	unread avl.SequenceSet
	// previous is the last message that was read, and afterDamage is set if damaged bytes have followed it.
	previous    uint64
	afterDamage bool
}

// Repair leaves a stream with every message that can be read, each under its old sequence. No later message gets the
// sequence of a lost one. Files that are whole are not written to.
func (s Stream) Repair() (Damage, error) {
	r := &repair{Stream: s, budget: correctionBudget}
	err := r.run()
	return r.Damage, err
}

func (r *repair) run() error {
	if err := r.dropDamagedConfig(); err != nil {
		return err
	}
	numbers, err := r.listBlocks()
	if err == nil {
		err = r.readIndex()
	}
	if err != nil {
		return err
	}
	filesBefore, newest := len(r.Files), 0
	for i, number := range numbers {
		if err := r.repairBlock(number, i == len(numbers)-1); err != nil {
			return err
		}
		newest = number
	}
	last := r.countLost()
	tombstones := r.lostTombstones()
	if r.Lost == 0 && len(tombstones) == 0 && len(r.Files) == filesBefore {
		return nil
	}
	if last > r.previous {
		// This is how the server itself remembers a last sequence whose message is gone.
		tombstones = append(tombstones, last)
	}
	if err := r.writeTombstones(newest+1, tombstones); err != nil {
		return err
	}
	// Without an index the server reads the blocks.
	return removeIfExists(filepath.Join(r.messages(), indexFile))
}

func (r *repair) listBlocks() (numbers []int, err error) {
	files, err := os.ReadDir(r.messages())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, file := range files {
		name, isBlock := strings.CutSuffix(strings.TrimSuffix(file.Name(), rescuedSuffix), ".blk")
		if number, err := strconv.Atoi(name); isBlock && err == nil {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return slices.Compact(numbers), r.restoreRescued(files)
}

func (r *repair) readIndex() error {
	path := filepath.Join(r.messages(), indexFile)
	data, err := readIfExists(path)
	switch {
	case err != nil:
		return err
	case isIndexWhole(r.name(), data):
		r.index = parseIndex(data)
		return nil
	case len(data) > 0: // the server leaves an empty one when it stops on a full disk
		r.Files = append(r.Files, indexFile)
	}
	return removeIfExists(path)
}

func (r *repair) repairBlock(number int, isNewest bool) error {
	path := filepath.Join(r.messages(), blockFile(number))
	b := newBlock(r.name(), number)
	data, err := os.ReadFile(path)
	if err != nil {
		return fmt.Errorf("%w; if it stays unreadable, move it away and start again, and its messages are counted as lost", err)
	}
	spans, damages := b.split(data), 0
	for i, s := range spans {
		if s.damaged {
			damages++
			if message, corrected := b.correct(s.data, &r.budget); corrected {
				spans[i] = message
			}
		}
		r.note(spans[i], number)
	}
	if damages == 0 {
		return nil
	}
	end := spans[len(spans)-1]
	onlyEndIsDamaged := damages == 1 && end.damaged && isNewest
	hasAllAcknowledged := r.Last != 0 && r.previous >= r.Last
	if onlyEndIsDamaged && hasAllAcknowledged {
		// A crash or a full disk cut this write off, so nobody was told that it is stored.
		r.afterDamage = false
		return os.Truncate(path, int64(len(data)-len(end.data)))
	}
	var kept []byte
	for _, s := range spans {
		if !s.damaged {
			kept = append(kept, s.data...)
		}
	}
	r.Files = append(r.Files, blockFile(number))
	r.quarantine(path, data)
	return replace(path, kept)
}

// quarantine keeps a copy of a damaged file for whoever wants to inspect it. Its errors do not stop the repair.
func (r *repair) quarantine(path string, data []byte) {
	target := filepath.Join(r.Quarantine, fmt.Sprintf("%s-%s-%s", r.name(), time.Now().UTC().Format("20060102T150405"), filepath.Base(path)))
	if os.MkdirAll(r.Quarantine, 0o700) == nil && os.Link(path, target) != nil {
		_ = replace(target, data)
	}
}

func (r *repair) note(s span, block int) {
	switch {
	case s.damaged:
		r.afterDamage = true
	case s.isDeleted:
		r.deleted.Insert(s.sequence)
	default:
		if r.afterDamage && r.previous == 0 && block > 1 {
			// The blocks before were purged, so nothing says where this one began.
			r.previous = max(s.sequence, 2) - 2
		}
		r.markUnread(s.sequence - 1)
		r.present.Insert(s.sequence)
		r.previous, r.afterDamage = s.sequence, false
	}
}

func (r *repair) markUnread(last uint64) {
	for sequence := r.previous + 1; r.afterDamage && sequence <= last; sequence++ {
		r.unread.Insert(sequence)
	}
}

// countLost sets Lost, and returns the last sequence that the stream has used.
func (r *repair) countLost() (last uint64) {
	_, lastDeleted := r.deleted.MinMax()
	seen := max(r.previous, lastDeleted)
	last = max(r.Last, r.index.last, seen)
	if r.afterDamage && r.Last == 0 && last == seen {
		last++ // the damaged bytes at the end held at least one message
	}
	r.afterDamage = r.afterDamage || last > seen
	r.markUnread(last)
	count := func(sequence uint64) {
		if !r.present.Exists(sequence) && !r.deleted.Exists(sequence) {
			r.Lost++
		}
	}
	for sequence := range r.index.live.Range {
		count(sequence)
	}
	for sequence := range r.unread.Range {
		if sequence > r.index.last { // the loop above has counted the sequences that the index covers
			count(sequence)
		}
	}
	return last
}

// lostTombstones returns the deleted messages whose tombstones are gone. Without new tombstones they would come back,
// and one may be the input of a job that has already run.
func (r *repair) lostTombstones() (sequences []uint64) {
	for sequence := range r.present.Range {
		if sequence <= r.index.last && !r.index.live.Exists(sequence) && !r.deleted.Exists(sequence) {
			sequences = append(sequences, sequence)
		}
	}
	return sequences
}

func (r *repair) writeTombstones(number int, sequences []uint64) error {
	if len(sequences) == 0 {
		return nil
	}
	var data []byte
	b := newBlock(r.name(), number)
	for _, sequence := range sequences {
		data = b.appendTombstone(data, sequence)
	}
	if err := os.MkdirAll(r.messages(), 0o700); err != nil {
		return err
	}
	return replace(filepath.Join(r.messages(), blockFile(number)), data)
}
