package record

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/landfall-dev/landfall/manifest"
)

func randomEntries(random *rand.Rand) (entries []Entry) {
	text := func() string {
		var text strings.Builder
		for range random.IntN(12) {
			text.WriteString([]string{`"`, `\`, ",", ":", "{", "}", "[", "]", " ", "é", "<", "\n", "manifest"}[random.IntN(13)])
		}
		return text.String()
	}
	object := func() json.RawMessage {
		if random.IntN(3) == 0 {
			return nil
		}
		raw, _ := json.Marshal(map[string]any{text(): []any{text(), map[string]any{"before": text()}, 1}})
		return raw
	}
	for i := range random.IntN(4) {
		id := manifest.ID{Kind: "A", Name: fmt.Sprint(i, text())}
		entries = append(entries, Entry{ID: id, APIVersion: text(), Manifest: object(), Before: object(), Since: i})
	}
	return entries
}

// Format 1 is what encoding/json makes of a body, and earlier releases read and write it with that package.
func TestABodyIsReadAndWrittenAsEncodingJSONWould(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 3))
		want := &body{Objects: randomEntries(random), Leftovers: randomEntries(random)}
		plain, _ := json.Marshal(want)
		read, err := parseBody(plain)
		if diff := cmp.Diff(want, read, cmpopts.IgnoreUnexported(body{}), cmpopts.EquateEmpty()); err != nil || diff != "" {
			t.Fatalf("seed %d: %v\n%s", seed, err, diff)
		}
		var written strings.Builder
		withEmptyList := strings.Replace(string(plain), `{"objects":null`, `{"objects":[]`, 1)
		if err := want.writeTo(&written); err != nil || written.String() != withEmptyList {
			t.Fatalf("seed %d: wrote %s and %v, want %s", seed, &written, err, plain)
		}
	}
}

func TestTextThatIsNoBody(t *testing.T) {
	for _, text := range []string{
		"", " ", "[]", "null", `{"objects":{}}`, `{"objects":[1]}`, `{"objects":[{"since":"hunter2"}]}`, `{"objects":[{}`,
	} {
		if _, err := parseBody([]byte(text)); err != errNotARecord {
			t.Errorf("%q gave %v", text, err)
		}
	}
}

func TestAnIncompressibleBodyIsCutIntoFullParts(t *testing.T) {
	noise := make([]byte, 2*partBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	object, _ := json.Marshal(noise)
	parts, err := (&body{Objects: []Entry{{Manifest: object}}}).encode()
	if err != nil || len(parts) != 3 || len(parts[0]) != partBytes || len(parts[1]) != partBytes {
		t.Fatalf("got %d parts and %v", len(parts), err)
	}
	if read, err := decodeBody(parts); err != nil || string(read.Objects[0].Manifest) != string(object) {
		t.Errorf("it came back changed: %v", err)
	}
}

func TestWhatCouldNotBeReadIsNotWritten(t *testing.T) {
	object := json.RawMessage("[" + strings.Repeat("0,", maxObjectValues) + "0]")
	tooMany := &body{Objects: []Entry{{Manifest: object}}}
	if _, err := tooMany.encode(); err == nil || !strings.Contains(err.Error(), "more values than the limit") {
		t.Errorf("got %v, want the limit on values", err)
	}
}
