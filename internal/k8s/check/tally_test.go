package check

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestTally(t *testing.T) {
	// Each letter is the answer of one second: good, bad, lost, no data, invalid, or one that does not count.
	outcomes := map[rune]Outcome{'g': Good, 'b': Bad, 'l': Lost, 'n': NoData, 'i': Invalid, '-': Early}
	lost, noData := func(n int) string { return strings.Repeat("l", n) }, func(n int) string { return strings.Repeat("n", n) }
	for _, test := range []struct {
		answers  string
		patience int
		want     string
	}{
		{"", 15, "open"},
		{"gg", 15, "open"},
		{"ggg", 15, "passes"},
		{"lggggg", 0, "passes"},
		{"llggggg", 0, "passes"},
		{"lll", 0, "failed"},
		{"gggl", 15, "open"},
		{lost(15) + "ggggg", 15, "passes"},
		{lost(16) + "ggggg", 15, "failed"},
		{lost(10) + "-" + lost(10) + "ggggg", 15, "passes"},
		{"ggg-", 15, "open"},
		{"bgggg", 15, "open"},
		{"bggggg", 15, "passes"},
		{"bb", 15, "open"},
		{"bbbggggggggggg", 15, "failed"},
		{"gbgbgb", 15, "failed"},
		{"glglgl", 15, "failed"},
		{"bggggbggggb", 15, "failed"},
		{"bgggggggbgggggggbggggg", 15, "passes"},
		{noData(300), 15, "open"},
		{noData(300) + "ggg", 15, "passes"},
		{"gggn", 15, "open"},
		{noData(301), 15, "failed"},
		{strings.Repeat("-", 1000), 15, "open"},
		{"i", 15, "failed"},
	} {
		var tally Tally
		for second, letter := range test.answers {
			tally.Add(outcomes[letter], time.Unix(int64(second), 0), time.Duration(test.patience)*time.Second)
		}
		got := "open"
		if tally.Failed() {
			got = "failed"
		} else if tally.Passes() {
			got = "passes"
		}
		if got != test.want {
			t.Errorf("%.40s (%d answers) with a patience of %d s: %s, want %s", test.answers, len(test.answers), test.patience, got, test.want)
		}
	}
}

func TestATallyThatGetsAnswersDecides(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var tally Tally
		for _, outcome := range rapid.SliceOfN(rapid.SampledFrom([]Outcome{Good, Good, Good, Bad, Lost}), 30, 30).Draw(t, "answers") {
			tally.Add(outcome, time.Unix(1, 0), 0)
			if tally.Passes() || tally.Failed() {
				return
			}
		}
		t.Error("it neither passed nor failed")
	})
}
