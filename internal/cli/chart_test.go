package cli_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func TestAChartIsDeployedPreviewedAndUpgraded(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	elsewhere := s.sandbox.Namespace(t)
	const release = shopChart + "--release shop "
	values := "-f " + s.write("colour: red\napiToken: given-token\nelsewhere: "+elsewhere)

	s.expect(1, `configmap/shop in `+elsewhere+` would be created.*3 objects would change`, "diff "+release+values)
	s.expect(0, `^(\S+ created\n){3}✓ shop revision 1 healthy[^\n]*\(3 created\)\n\nNotes:\nThe shop is red.\n$`, "apply "+release+values)
	s.expect(0, `^✓ shop revision 1 healthy after \S+ \(3 unchanged\)\n$`, "apply "+release+values)
	s.expect(0, "no differences", "diff "+release+values)

	// Only --force draws a new password.
	password := s.kubectl("get configmap/shop -o jsonpath={.data.database}")
	s.expect(0, regexp.QuoteMeta(password)+".*release: "+s.namespace+" 1", "render --show-secrets "+release+values)
	s.expect(0, "release: "+s.namespace+" 2", "render --force "+release+values)
	for _, flags := range []string{"--reuse-values", "--reuse-values --set colour=blue"} {
		output := s.expect(0, `token: '\[redacted\]'`, "render "+release+flags)
		if strings.Contains(output, "drawn-") || strings.Contains(output, "given-token") {
			t.Errorf("%s shows a secret:\n%s", flags, output)
		}
	}

	s.expect(2, "--reuse-values", "apply "+release)
	s.expect(0, `^✓ shop revision 2 healthy[^\n]*\n[^\n]*warning: secret/shop[^\n]*password[^\n]*\n$`,
		"apply -q --reuse-values --set colour=blue "+release)
	if got := s.kubectl("get configmap/shop -o", "jsonpath={.data.colour} {.data.token}"); got != "blue given-token" {
		t.Errorf("the ConfigMap has %q", got)
	}

	s.expect(0, `^\S+, \S+ and \S+ kept[^\n]*\n✓ [^\n]*\(3 kept\)\n$`, "delete --release shop --keep-objects")
	s.expect(1, "no release", "history shop")
	s.kubectl("get configmap/shop secret/shop")
}

func TestHooksReadAsHooks(t *testing.T) {
	t.Parallel()
	const release = shopChart + "--release shop --set-literal "
	t.Run("tests", func(t *testing.T) {
		t.Parallel()
		s := newShell(t)
		s.sandbox.NeedKubelet(t)
		s.expect(1, "no Landfall release", "test shop")
		s.expect(0, `\(2 created\)`, "apply "+release, "check=true")
		s.expect(0, `test hook pod/check created\n✓ shop [^\n]*passed its tests[^\n]*\(1 hook ran\)`, "test shop")
		s.expect(0, "healthy", "apply "+release, "check=expr 40 + 2; exit 1")
		document := s.expect(1, "", "test shop -o json")
		if got := gjson.Get(document, "[verdict,objects.0.hook,problems.0.logs]|@ugly").Raw; got != `["failed","test",["42"]]` {
			t.Errorf("got %s in %s", got, document)
		}
	})
	for name, flags := range map[string]string{
		"left": "", "deleted": "--set deletePolicy=hook-failed ", "rolled back": "--rollback-on-failure ",
	} {
		t.Run("a failed hook that is "+name, func(t *testing.T) {
			t.Parallel()
			s := newShell(t)
			s.sandbox.NeedKubelet(t)
			const migrate = "migrate=expr 4000 + 242; exit 1"
			s.expect(0, "healthy", "apply "+release, "colour=red")
			s.expect(1, `pre-upgrade hook job/migrate in \S+ would run.*1 hook would run`, "diff "+release, migrate)
			output := s.expect(1, `✗ pre-upgrade hook job/migrate failed.*\n +4242\n`, "apply "+flags+release, migrate)
			more := regexp.MustCompile(`More: landfall (.*)`).FindStringSubmatch(output)
			if more == nil {
				t.Fatalf("no command to learn more:\n%s", output)
			}
			s.expect(0, `\s4242\n`, more[1])
		})
	}
}

func manyConfigMaps(count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: c%d}}\n", i)
	}
	return text.String()
}

func TestALargeReleaseIsPrintedInFewLines(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	file := s.write(manyConfigMaps(10))
	s.expect(0, `^(configmap/c\d created\n){10}✓[^\n]*\n$`, "apply --release old -f", file)
	s.expect(0, `^✓[^\n]*\(10 unchanged\)\n$`, "apply --release old -f", file)
	const taken = `[^\n]*warning: [^\n]* and 7 more: taken from [^\n]*\n$`
	s.expect(1, `would change[^\n]*\n`+taken, "diff --release new --adopt -f", file)
	document := s.expect(0, `\n}\n`+taken, "apply --release new --adopt -q -o json -f", file)
	if got := gjson.Get(document, "[objects.#,warnings.#]").Raw; got != "[10,10]" {
		t.Errorf("the JSON has %s objects and warnings", got)
	}
}

func TestAReaderThatLeavesDoesNotStopAChange(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	reader, writer, err := os.Pipe()
	if err != nil || reader.Close() != nil {
		t.Fatal("make a pipe without a reader:", err)
	}
	defer func() { _ = writer.Close() }()
	cmd := s.command("apply", "--release", "shop", "--concurrency", "1", "-f", s.write(manyConfigMaps(3)))
	cmd.Stdout = writer
	if err := cmd.Run(); err != nil {
		t.Error(err)
	}
	s.kubectl("get configmap c0 c1 c2")
}
