package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
)

// excusedSkip starts the message with which sandboxtest.SharedDir skips a test. CI allows only that skip.
const excusedSkip = "missing ../shared/"

// logLine matches the first line of a message from t.Log or t.Skip.
var logLine = regexp.MustCompile(`^\s+\S+\.go:\d+: (.*)`)

// skips holds the names of the skipped tests, by the reason that they gave.
type skips map[string][]string

// readSkips reads a file of go test -json events. A test's reason is the last message that it logged.
func readSkips(path string) (skips, error) {
	events, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	skipped := skips{}
	lastMessage := map[string]string{}
	for line := range bytes.Lines(events) {
		var event struct{ Action, Package, Test, Output string }
		if err := json.Unmarshal(line, &event); err != nil {
			return nil, fmt.Errorf("read the tests' events: %w", err)
		}
		test := event.Package + "." + event.Test
		if match := logLine.FindStringSubmatch(event.Output); match != nil {
			lastMessage[test] = match[1]
		}
		if event.Action == "skip" && event.Test != "" {
			skipped[lastMessage[test]] = append(skipped[lastMessage[test]], test)
		}
	}
	return skipped, nil
}

func (s skips) print(out io.Writer) {
	if len(s) > 0 {
		fmt.Fprintln(out, "\nSkipped:")
	}
	for _, reason := range slices.Sorted(maps.Keys(s)) {
		fmt.Fprintf(out, "%5d  %s\n", len(s[reason]), reason)
	}
}

// forbid returns an error that names each skipped test, except those that only lack ../shared.
func (s skips) forbid() error {
	var unexcused []string
	for reason, tests := range s {
		if !strings.HasPrefix(reason, excusedSkip) {
			unexcused = append(unexcused, tests...)
		}
	}
	if len(unexcused) == 0 {
		return nil
	}
	slices.Sort(unexcused)
	return fmt.Errorf("CI is set, so no test may be skipped:\n  %s", strings.Join(unexcused, "\n  "))
}
