package journal

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/klauspost/compress/s2"
)

// A record is a run of frames, compressed with S2. A frame is a tag and two fields, each after its length.
const (
	frameEvent  = 'E' // the event as JSON, and its data
	frameSet    = 'S' // a key and its value
	frameRemove = 'R' // a key
)

// ErrDamaged ends a Cursor's reading at damage that its Writer did not know of. Call Restart and Lead to go on.
var ErrDamaged = errors.New("it is damaged")

// totals count what a Writer has appended since the journal began. Only records with events count.
type totals struct {
	Events int64 `json:"events"`
	Bytes  int64 `json:"bytes"`
}

func appendFrame[First string | []byte](frames []byte, tag byte, first First, second []byte) []byte {
	frames = append(binary.AppendUvarint(append(frames, tag), uint64(len(first))), first...)
	return append(binary.AppendUvarint(frames, uint64(len(second))), second...)
}

func appendEvent(frames []byte, event Event) []byte {
	head, _ := json.Marshal(event) // strings and a time always encode
	return appendFrame(frames, frameEvent, head, event.Data)
}

func appendWrite(frames []byte, key string, value []byte) []byte {
	if value == nil {
		return appendFrame(frames, frameRemove, key, nil)
	}
	return appendFrame(frames, frameSet, key, value)
}

// record is one whole message of a stream.
type record struct {
	sequence uint64
	subject  string // after the stream's prefix
	body     []byte
	// parts are the sequences of the earlier messages that held the start of a large body.
	parts []uint64
	// before is the Writer's totals before this record. It is valid only if counted is set.
	before  totals
	counted bool
	// damaged is set, and the body is nil, if a part is gone or the header cannot be read.
	damaged bool
}

func (r record) beginsSnapshot() bool {
	return r.subject == subjectState && r.counted && len(r.body) == 1 // no frames, compressed
}

func (r record) isReadable() bool {
	if r.damaged {
		return false
	}
	switch r.subject {
	case subjectChanges, subjectOthers, subjectState:
		_, err := r.events()
		return err == nil
	}
	return true
}

func (r record) frames(visit func(tag byte, first, second []byte) error) error {
	rest, err := s2.Decode(nil, r.body)
	for err == nil && len(rest) > 0 {
		tag := rest[0]
		rest = rest[1:]
		var fields [2][]byte
		for i := range fields {
			length, used := binary.Uvarint(rest)
			if used <= 0 || length > uint64(len(rest)-used) {
				return fmt.Errorf("read record %d: %w", r.sequence, ErrDamaged)
			}
			end := used + int(length)
			fields[i], rest = rest[used:end:end], rest[end:]
		}
		err = visit(tag, fields[0], fields[1])
	}
	if err != nil {
		return fmt.Errorf("read record %d: %w", r.sequence, err)
	}
	return nil
}

func (r record) events() ([]Event, error) {
	var events []Event
	err := r.frames(func(tag byte, head, data []byte) error {
		if tag != frameEvent {
			return nil
		}
		events = append(events, Event{Data: data, Sequence: sequenceOf(r.sequence, len(events)+1)})
		return json.Unmarshal(head, &events[len(events)-1])
	})
	if err != nil {
		return nil, err
	}
	if r.subject == subjectChanges {
		for i := range events {
			done := int64(i + 1)
			events[i].progress = totals{r.before.Events + done, r.before.Bytes + int64(len(r.body))*done/int64(len(events))}
		}
	}
	return events, nil
}
