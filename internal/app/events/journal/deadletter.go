package journal

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	subjectLetter     = "letter"
	subjectLetterPart = "part"
	frameRefusal      = 'D' // a DeadLetter as JSON
)

// DeadLetter is an event that a sink refused for good.
type DeadLetter struct {
	Sink   string    `json:"sink"`
	Reason string    `json:"reason"`
	Time   time.Time `json:"time"`

	Event Event `json:"-"`
	// Number is its place in the list.
	Number uint64 `json:"-"`
	parts  []uint64
}

// Bury stores an event as a dead letter. It fails once the dead letters fill their 256 MiB.
func (j *Journal) Bury(ctx context.Context, sink string, event Event, reason string) error {
	refusal, _ := json.Marshal(DeadLetter{Sink: sink, Reason: reason, Time: time.Now()}) // strings and a time always encode
	body := s2.Encode(nil, appendEvent(appendFrame(nil, frameRefusal, refusal, nil), event))
	if state, err := j.dead.state(ctx); err == nil && state.Bytes+uint64(len(body))+headerRoom > deadLetterBytes {
		return fmt.Errorf("the dead-letter list is full, at %d MiB", deadLetterBytes>>20)
	}
	header := nats.Header{jetstream.MsgIDHeader: {fmt.Sprint(sink, "/", event.ID, "/", event.Sequence)}}
	_, err := j.dead.write(subjectLetter, subjectLetterPart, body, header,
		func(message *nats.Msg) (uint64, error) { return j.dead.publish(ctx, message) })
	return j.explain(err)
}

// DeadLetters visits the dead letters that there are now, the oldest first.
func (j *Journal) DeadLetters(ctx context.Context, visit func(DeadLetter) error) error {
	state, err := j.dead.state(ctx)
	if err != nil {
		return j.explain(err)
	}
	return j.dead.scan(ctx, subjectLetter, 0, func(r record) (bool, error) {
		if r.sequence > state.LastSeq {
			return false, nil
		}
		letter := DeadLetter{Number: r.sequence, parts: r.parts}
		err := r.frames(func(tag byte, head, data []byte) error {
			if tag == frameRefusal {
				return json.Unmarshal(head, &letter)
			}
			letter.Event.Data = data
			return json.Unmarshal(head, &letter.Event)
		})
		if err != nil {
			j.options.Log.Error(fmt.Sprintf("dead letter %d is damaged, and is left out", r.sequence))
			return true, nil
		}
		return true, visit(letter)
	})
}

// Resend moves a dead letter to the end of the log, for its sink alone.
func (j *Journal) Resend(ctx context.Context, letter DeadLetter) error {
	letter.Event.OnlyFor = letter.Sink
	if err := j.append(ctx, letter.Event, "dead-letter-"+strconv.FormatUint(letter.Number, 10)); err != nil {
		return err
	}
	return j.Discard(ctx, letter)
}

// Discard removes a dead letter.
func (j *Journal) Discard(ctx context.Context, letter DeadLetter) error {
	for _, sequence := range append([]uint64{letter.Number}, letter.parts...) {
		ctx, cancel := j.limit(ctx)
		err := j.dead.handle.DeleteMsg(ctx, sequence)
		cancel()
		if err != nil {
			return j.explain(fmt.Errorf("remove dead letter %d: %w", letter.Number, err))
		}
	}
	return nil
}
