package filestore

import (
	"bytes"
	"os"
	"slices"
	"testing"
)

// stored returns a block file that the server wrote, and its messages.
func stored(t testing.TB) (block, []byte, []span) {
	data, err := os.ReadFile("../../pipeline/testdata/format-1/jetstream/G/streams/LANDFALL_default_LOG/msgs/1.blk")
	if err != nil {
		t.Fatal(err)
	}
	b := newBlock("LANDFALL_default_LOG", 1)
	spans := b.split(data)
	if len(spans) < 3 || slices.ContainsFunc(spans, isDamaged) {
		t.Fatalf("a whole file gives %d spans, or damaged ones", len(spans))
	}
	return b, data, spans
}

func isDamaged(s span) bool { return s.damaged }

// The server's checksum leaves both sizes out, so this also covers bits that the server would not notice.
func TestEveryFlippedBitIsFoundAndCorrected(t *testing.T) {
	t.Parallel()
	b, _, spans := stored(t)
	message := spans[0].data
	for bit := range 8 * len(message) {
		data := slices.Concat(message, spans[1].data)
		data[bit/8] ^= 1 << (bit % 8)
		found := b.split(data)
		if len(found) != 2 || !found[0].damaged || !bytes.Equal(found[1].data, spans[1].data) {
			t.Fatalf("bit %d: got %+v", bit, found)
		}
		if corrected, ok := b.correct(found[0].data, new(int64(correctionBudget))); !ok || !bytes.Equal(corrected.data, message) {
			t.Fatalf("bit %d was not corrected", bit)
		}
	}
}

func TestCorrectionStopsAtItsBudget(t *testing.T) {
	t.Parallel()
	b, _, spans := stored(t)
	data := bytes.Clone(spans[0].data)
	data[30] ^= 1
	budget := 8 * int64(len(data)*len(data))
	for _, want := range []bool{true, false} {
		if _, corrected := b.correct(data, &budget); corrected != want {
			t.Errorf("corrected is %v with a budget of %d left", corrected, budget)
		}
	}
}
