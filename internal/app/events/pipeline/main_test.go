package pipeline_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/feed"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// text is a buffer that one goroutine writes while another reads.
type text struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *text) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(data)
}

func (b *text) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}

func (b *text) await(t testing.TB, want string) {
	t.Helper()
	defer func() {
		if t.Failed() {
			t.Logf("the output so far:\n%s", b)
		}
	}()
	sandboxtest.Eventually(t, "the output to hold "+want, func() bool { return strings.Contains(b.String(), want) })
}

// process is a run of the real binary.
type process struct {
	cmd      *exec.Cmd
	out, err text
}

func start(t testing.TB, kubeconfig string, args ...string) *process {
	t.Helper()
	return launch(t, exec.Command(sandboxtest.Binary(t), args...), kubeconfig)
}

func launch(t testing.TB, cmd *exec.Cmd, kubeconfig string) *process {
	t.Helper()
	p := &process{cmd: cmd}
	if cmd.Stdout == nil {
		cmd.Stdout = &p.out
	}
	cmd.Stderr = &p.err
	cmd.Env = append(os.Environ(), "KUBECONFIG="+kubeconfig, "LANDFALL_DIGEST_KEY=for-tests", "TMPDIR="+t.TempDir())
	check(t, cmd.Start())
	t.Cleanup(p.kill)
	return p
}

func (p *process) wait() int {
	_ = p.cmd.Wait() // the code tells
	return p.cmd.ProcessState.ExitCode()
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // it may have ended
	p.wait()
}

func (p *process) interrupt(t testing.TB) {
	t.Helper()
	check(t, p.cmd.Process.Signal(os.Interrupt))
	if code := p.wait(); code != 130 {
		t.Fatalf("exit %d after an interrupt, want 130:\n%s", code, &p.err)
	}
}

type cloudEvent struct {
	ID, Type, Source, Subject, Omitted string
	Data                               feed.Change
}

func (e cloudEvent) String() string {
	return string(e.Data.Type) + " " + e.Subject[strings.LastIndex(e.Subject, "/")+1:]
}

// consumer is a webhook that keeps the events it accepts.
type consumer struct {
	*httptest.Server
	mu     sync.Mutex
	events []cloudEvent
	// answer returns the status for an event, and whether to keep the event.
	answer func(event cloudEvent, size int) (status int, keep bool)
}

func newConsumer(t testing.TB) *consumer {
	c := &consumer{}
	c.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var event cloudEvent
		body, err := io.ReadAll(r.Body)
		if err != nil || json.Unmarshal(body, &event) != nil {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		status, keep := http.StatusNoContent, true
		if c.answer != nil {
			status, keep = c.answer(event, len(body))
		}
		if keep {
			c.events = append(c.events, event)
		}
		w.WriteHeader(status)
	}))
	t.Cleanup(c.Close)
	return c
}

func (c *consumer) answerWith(answer func(event cloudEvent, size int) (int, bool)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.answer = answer
}

func down(cloudEvent, int) (int, bool) { return http.StatusServiceUnavailable, false }

func (c *consumer) received() []cloudEvent {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.events)
}

// expect waits for as many events as it is given, and compares them.
func (c *consumer) expect(t testing.TB, want ...string) []cloudEvent {
	t.Helper()
	sandboxtest.Eventually(t, "the events "+strings.Join(want, ", "), func() bool { return len(c.received()) >= len(want) })
	events := c.received()
	if !slices.EqualFunc(events, want, func(e cloudEvent, w string) bool { return e.String() == w }) {
		t.Fatalf("got %v, want %v", events, want)
	}
	return events
}

// put creates or replaces a ConfigMap.
func put(t testing.TB, cluster *sandboxtest.Cluster, namespace, name, value string) {
	t.Helper()
	maps := cluster.Client().CoreV1().ConfigMaps(namespace)
	object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string]string{"value": value}}
	if _, err := maps.Update(t.Context(), object, metav1.UpdateOptions{}); err != nil {
		_, err = maps.Create(t.Context(), object, metav1.CreateOptions{})
		check(t, err)
	}
}

// noise is text that does not compress.
func noise(seed, length int) string {
	raw := make([]byte, length*3/4)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8), byte(seed >> 16)}).Read(raw) // it never fails
	return base64.StdEncoding.EncodeToString(raw)
}
