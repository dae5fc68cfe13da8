package limits

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func manyKeys(format string) string {
	var text strings.Builder
	for i := range 20_000 {
		fmt.Fprintf(&text, format, i)
	}
	return configMap + "data:\n" + text.String()
}

func TestManyInputErrors(t *testing.T) {
	t.Parallel()
	namespace := sandboxtest.Shared(t).Namespace(t)
	for _, test := range []struct {
		args, line string
		code       int
		want       string
	}{
		{"validate", "  k%d: 1\n", 2, "data[\"k99\"] must be a string; write \"1\" in quotes\nand 19900 more errors\n"},
		{"validate -o json", "  k%d: 1\n", 2, `"moreErrors": 19900`},
		{"apply -n " + namespace, "  k%d: 1\n", 2, "and 19900 more errors\nnothing was applied"},
		{"validate", "  k: a%d\n", 0, "and 19899 more warnings"},
	} {
		ends(t, "", strings.NewReader(manyKeys(test.line)), test.code, test.want, append(strings.Fields(test.args), "-f", "-")...)
	}
}

// Each command is interrupted while it waits for input that never comes.
func TestOneInterruptEndsTheReadingOfInput(t *testing.T) {
	t.Parallel()
	for _, args := range []string{
		"validate -f pipe", "validate -k file", "validate -k url", "apply -k url", "watch -f pipe",
		"patch deployment/web --patch-file pipe", "agent --listen 127.0.0.1:0 --state state --config pipe",
	} {
		t.Run(args, func(t *testing.T) {
			var asked atomic.Bool
			server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				asked.Store(true)
				<-r.Context().Done()
			}))
			defer server.Close()
			defer server.CloseClientConnections()
			dir := t.TempDir()
			for name, resource := range map[string]string{"file": "pipe", "url": server.URL + "/a.yaml"} {
				check(t, os.Mkdir(filepath.Join(dir, name), 0o700))
				check(t, os.WriteFile(filepath.Join(dir, name, "kustomization.yaml"), []byte("resources: ["+resource+"]"), 0o600))
			}
			pipe := filepath.Join(dir, "pipe")
			if strings.HasSuffix(args, "-k file") {
				pipe = filepath.Join(dir, "file", "pipe")
			}
			check(t, syscall.Mkfifo(pipe, 0o600))

			cmd := exec.CommandContext(t.Context(), sandboxtest.Binary(t), strings.Fields(args)...)
			cmd.Dir, cmd.Env = dir, append(os.Environ(), "KUBECONFIG="+os.DevNull)
			check(t, cmd.Start())
			sandboxtest.Eventually(t, "the input to be asked for", func() bool {
				writer, err := os.OpenFile(pipe, os.O_WRONLY|syscall.O_NONBLOCK, 0) // it opens only if there is a reader
				if err == nil {
					t.Cleanup(func() { _ = writer.Close() })
				}
				return err == nil || asked.Load()
			})
			check(t, cmd.Process.Signal(os.Interrupt))
			ended := make(chan error, 1)
			go func() { ended <- cmd.Wait() }()
			sandboxtest.Eventually(t, "the program to end", func() bool { return len(ended) > 0 })
			if code := cmd.ProcessState.ExitCode(); code != 130 {
				t.Errorf("exit code %d, want 130", code)
			}
		})
	}
}
