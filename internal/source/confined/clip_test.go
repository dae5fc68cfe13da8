package confined

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/manifest"
)

func TestAReportsTextsAreBounded(t *testing.T) {
	long := strings.Repeat("word ", 1<<16)
	r := report{
		Notes: long, Warnings: slices.Repeat([]string{long}, 2*manifest.MaxListed),
		Failure: &failure{Message: long, InputErrors: slices.Repeat(manifest.Errors{{File: long, Message: long}}, 2*manifest.MaxListed)},
	}
	r.clip()
	text, err := json.Marshal(r)
	if err != nil || len(text) > 2<<20 || !strings.HasSuffix(r.Notes, " word…") {
		t.Errorf("%d bytes are left, and the notes end in %q: %v", len(text), r.Notes[len(r.Notes)-20:], err)
	}
}
