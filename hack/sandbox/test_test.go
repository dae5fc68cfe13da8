package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestARunReportsFailuresSkipsAndSlowTests(t *testing.T) {
	sandboxtest.Tool(t, "gotestsum")
	t.Parallel()
	dir := t.TempDir()
	for name, content := range map[string]string{
		"go.mod": "module sample\n",
		"good/a_test.go": `package good
			import ("testing"; "time")
			func TestQuiet(t *testing.T) { t.Log("chatter") }
			func TestSlow(t *testing.T) { time.Sleep(1100 * time.Millisecond) }
			func TestExcused(t *testing.T) { t.Skip("missing ../shared/manifests") }
			func TestSilent(t *testing.T) { t.SkipNow() }
			func TestLazy(t *testing.T) { t.Run("sub", func(t *testing.T) { t.Skip("not today") }) }`,
		"bad/a_test.go": `package bad
			import ("os"; "testing")
			func TestWrong(t *testing.T) { t.Error("got 1, want 2") }
			func TestCutShort(t *testing.T) { t.Log("last words"); os.Exit(3) }`,
		"broken/a_test.go": "package broken\nvar _ = nonesuch\n",
		"empty/a.go":       "package empty\n",
	} {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	var out strings.Builder
	run, err := newTestRun(t.Context(), &out)
	if err != nil {
		t.Fatal(err)
	}
	defer run.close()
	cmd := run.command(t.Context(), []string{"-vet=off", "./..."})
	cmd.Dir, cmd.Stderr = dir, &out
	if code, err := exitCode(t.Context(), cmd); code != 1 || err != nil {
		t.Errorf("got the exit code %d and %v, want 1", code, err)
	}
	if err := run.summarize(t.Context(), false); err != nil {
		t.Errorf("skips fail a run outside CI: %v", err)
	}
	for _, want := range []string{"got 1, want 2", "last words", "undefined: nonesuch", "1  not today", "sample/good TestSlow 1"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("the report lacks %q:\n%s", want, &out)
		}
	}
	if strings.Contains(out.String(), "chatter") {
		t.Errorf("the report shows the log of a test that passed:\n%s", &out)
	}
	const want = "CI is set, so no test may be skipped:\n  sample/good.TestLazy/sub\n  sample/good.TestSilent"
	if err := run.summarize(t.Context(), true); err == nil || err.Error() != want {
		t.Errorf("in CI, got %v, want %s", err, want)
	}
}
