package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

// excusedSkip is how sandboxtest.SharedDir explains its skip.
const excusedSkip = "missing ../shared/"

const failureLines = 12

// report turns go test -json back into go test's usual output, adding the skips, which that leaves out.
type report struct {
	out     io.Writer
	partial []byte
	running map[string]map[string]string // package, test, output so far

	passed, failed, skipped int
	unexcused               []string
	// failures holds the start of each failed test's output, which a long log would bury.
	failures strings.Builder
}

type testEvent struct{ Action, Package, Test, Output string }

func newReport(out io.Writer) *report {
	return &report{out: out, running: map[string]map[string]string{}}
}

func (r *report) Write(data []byte) (int, error) {
	r.partial = append(r.partial, data...)
	for {
		line, rest, complete := bytes.Cut(r.partial, []byte("\n"))
		if !complete {
			return len(data), nil
		}
		r.partial = rest
		var event testEvent
		if json.Unmarshal(line, &event) != nil {
			event = testEvent{Action: "build-output", Output: string(line) + "\n"}
		}
		r.add(event)
	}
}

func (r *report) add(e testEvent) {
	if r.running[e.Package] == nil {
		r.running[e.Package] = map[string]string{}
	}
	tests := r.running[e.Package]
	switch e.Action {
	case "build-output":
		fmt.Fprint(r.out, e.Output)
	case "output":
		if !strings.HasPrefix(e.Output, "=== ") && e.Output != "PASS\n" {
			tests[e.Test] += e.Output
		}
	case "pass", "fail", "skip":
		if e.Test == "" {
			r.endPackage(e, tests)
		} else {
			r.endTest(e, tests[e.Test])
		}
		delete(tests, e.Test)
	}
}

func (r *report) endTest(e testEvent, output string) {
	switch e.Action {
	case "pass":
		r.passed++
		return
	case "fail":
		r.failed++
		lines := slices.Collect(strings.Lines(output))
		fmt.Fprintf(&r.failures, "failed: %s.%s\n%s", e.Package, e.Test, strings.Join(lines[:min(len(lines), failureLines)], ""))
	case "skip":
		r.skipped++
		if !strings.Contains(output, excusedSkip) {
			r.unexcused = append(r.unexcused, e.Package+"."+e.Test)
		}
	}
	fmt.Fprint(r.out, output)
}

func (r *report) endPackage(e testEvent, tests map[string]string) {
	switch e.Action {
	case "pass": // only the closing line, as go test does
		output := tests[""]
		fmt.Fprint(r.out, output[strings.LastIndex(strings.TrimSuffix(output, "\n"), "\n")+1:])
	case "fail": // with the tests that a panic or the timeout cut short; the package's own lines last
		for _, name := range slices.Backward(slices.Sorted(maps.Keys(tests))) {
			fmt.Fprint(r.out, tests[name])
		}
	}
}

func (r *report) finish(forbidSkips bool) error {
	fmt.Fprintf(r.out, "%s%d passed, %d failed, %d skipped\n", &r.failures, r.passed, r.failed, r.skipped)
	if forbidSkips && len(r.unexcused) > 0 {
		return fmt.Errorf("CI is set, so no test may be skipped:\n  %s", strings.Join(r.unexcused, "\n  "))
	}
	return nil
}
