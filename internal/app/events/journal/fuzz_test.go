package journal

import (
	"bytes"
	"testing"

	"github.com/klauspost/compress/s2"
)

func FuzzFrames(f *testing.F) {
	whole := appendWrite(appendWrite(appendEvent(nil, Event{ID: "a", Data: []byte(`{}`)}), "key", []byte("value")), "gone", nil)
	f.Add(whole)
	f.Add(whole[:len(whole)-1])
	f.Add([]byte("S\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"))
	f.Fuzz(func(t *testing.T, frames []byte) {
		rewrite := func(frames []byte) (out []byte, events int, err error) {
			err = record{body: s2.Encode(nil, frames)}.frames(func(tag byte, first, second []byte) error {
				out = appendFrame(out, tag, first, second)
				if tag == frameEvent {
					events++
				}
				return nil
			})
			return out, events, err
		}
		once, count, err := rewrite(frames)
		if err != nil {
			return
		}
		if twice, _, err := rewrite(once); err != nil || !bytes.Equal(once, twice) {
			t.Errorf("%q came back as %q, %v", once, twice, err)
		}
		if len(once) > 0 {
			if _, _, err := rewrite(once[:len(once)-1]); err == nil {
				t.Error("a record that is cut short passes for whole")
			}
		}
		changes := record{sequence: 1, subject: subjectChanges, body: s2.Encode(nil, frames)}
		if events, err := changes.events(); err == nil && len(events) != count {
			t.Errorf("got %d of %d events", len(events), count)
		}
	})
}
