package main

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
)

func TestReportOfRealGoTestOutput(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for name, content := range map[string]string{
		"go.mod": "module sample\n",
		"good/a_test.go": `package good
			import "testing"
			func TestQuiet(t *testing.T) { t.Log("chatter") }
			func TestExcused(t *testing.T) { t.Skip("missing ../shared/manifests") }
			func TestLazy(t *testing.T) { t.Run("sub", func(t *testing.T) { t.Skip("not today") }) }`,
		"bad/a_test.go": `package bad
			import ("os"; "testing")
			func TestWrong(t *testing.T) { t.Error("got 1, want 2") }
			func TestCutShort(t *testing.T) { t.Log("last words"); os.Exit(3) }`,
		"broken/a_test.go": "package broken\nvar _ = nonesuch\n",
	} {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	cmd := exec.Command("go", "test", "-json", "-vet=off", "./...")
	cmd.Dir = dir
	events, _ := cmd.Output() // it fails by design

	var out strings.Builder
	report := newReport(&out)
	if _, err := io.Copy(report, iotest.OneByteReader(bytes.NewReader(events))); err != nil {
		t.Fatal(err)
	}
	if err := report.finish(false); err != nil {
		t.Errorf("skips fail a run outside CI: %v", err)
	}
	for _, want := range []string{
		"ok  \tsample/good", "FAIL\tsample/bad", "got 1, want 2", "last words", "undefined: nonesuch", "not today",
		"2 passed, 1 failed, 2 skipped",
	} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("the report lacks %q:\n%s", want, &out)
		}
	}
	if _, summary, _ := strings.Cut(out.String(), "failed: sample/bad.TestWrong\n"); !strings.Contains(summary, "got 1, want 2") {
		t.Errorf("the report does not end with why the test failed:\n%s", &out)
	}
	if strings.Contains(out.String(), "chatter") || strings.Contains(out.String(), "=== RUN") {
		t.Errorf("the report shows what passed:\n%s", &out)
	}
	err := report.finish(true)
	if err == nil || !strings.Contains(err.Error(), "TestLazy/sub") || strings.Contains(err.Error(), "TestExcused") {
		t.Errorf("in CI, got %v; want only TestLazy/sub refused", err)
	}
}
