package filestore

import (
	"bytes"
	"slices"
	"testing"
)

// Whatever bytes come between two messages, both are found, and every byte is in one span.
func FuzzSplit(f *testing.F) {
	b, _, spans := stored(f)
	first, last := spans[0].data, spans[len(spans)-1].data
	f.Add(make([]byte, 100))
	f.Add(spans[1].data[:40])
	f.Add(b.appendTombstone(nil, 7))
	f.Fuzz(func(t *testing.T, between []byte) {
		data := slices.Concat(first, between, last)
		found := b.split(data)
		var joined []byte
		for _, s := range found {
			joined = append(joined, s.data...)
		}
		if !bytes.Equal(joined, data) || !bytes.Equal(found[0].data, first) || !bytes.Equal(found[len(found)-1].data, last) {
			t.Errorf("got %+v", found)
		}
	})
}
