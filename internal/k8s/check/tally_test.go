package check

import (
	"strings"
	"testing"
	"time"
)

func TestTally(t *testing.T) {
	// Each letter is the answer of one second: good, bad, lost, no data, invalid, or an outage of the API server.
	outcomes := map[rune]Outcome{'g': Good, 'b': Bad, 'l': Lost, 'n': NoData, 'i': Invalid}
	lost, noData := func(n int) string { return strings.Repeat("l", n) }, func(n int) string { return strings.Repeat("n", n) }
	for _, test := range []struct {
		answers  string
		patience int
		want     string
	}{
		{"", 15, "open"},
		{"g", 15, "passes"},
		{"lg", 0, "passes"},
		{"llg", 0, "passes"},
		{"lll", 0, "failed"},
		{"gl", 15, "open"},
		{lost(15) + "g", 15, "passes"},
		{lost(16) + "g", 15, "failed"},
		{lost(10) + "-" + lost(10) + "g", 15, "passes"},
		{"g-", 15, "open"},
		{"bgggg", 15, "open"},
		{"bggggg", 15, "passes"},
		{"bb", 15, "open"},
		{"bbbggggggggggg", 15, "failed"},
		{"bgbgb", 15, "failed"},
		{"blblb", 15, "failed"},
		{"bggggbggggbggggg", 15, "passes"},
		{noData(300), 15, "open"},
		{noData(300) + "g", 15, "passes"},
		{"gn", 15, "open"},
		{noData(301), 15, "failed"},
		{strings.Repeat("nl", 151), 15, "failed"},
		{"i", 15, "failed"},
	} {
		var tally Tally
		for second, letter := range test.answers {
			if letter == '-' {
				tally.Interrupt()
			} else {
				tally.Add(outcomes[letter], time.Unix(int64(second), 0), time.Duration(test.patience)*time.Second)
			}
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
