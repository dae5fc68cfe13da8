package confined

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/test/env/agenttest"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// children returns the folders in /proc of this process's children.
func children() (found []string) {
	statuses, _ := filepath.Glob("/proc/[0-9]*/status")
	for _, path := range statuses {
		if status, _ := os.ReadFile(path); strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", os.Getpid())) {
			found = append(found, filepath.Dir(path))
		}
	}
	return found
}

// This test is not parallel, so that its child is the only one.
func TestTheKernelHoldsTheChildUntilItsContextEnds(t *testing.T) {
	t.Setenv("PARENTS_OWN", "hidden")
	_, confined := open(t, endless)
	ctx, cancel := context.WithCancelCause(t.Context())
	ended := make(chan error, 1)
	go func() {
		_, err := confined.Render(ctx, nil, options)
		ended <- err
	}()
	limited := regexp.MustCompile(`(?s)Max open files +0 +0 .*Max address space +\d+ +\d+ `)
	sandboxtest.Eventually(t, "the child to have its limits", func() bool {
		limits, _ := os.ReadFile(strings.Join(children(), "") + "/limits")
		return limited.Match(limits)
	})
	if environment, err := os.ReadFile(children()[0] + "/environ"); err != nil || len(environment) > 0 {
		t.Errorf("the child has an environment of %d bytes: %v", len(environment), err)
	}
	cause := errors.New("the job was cancelled")
	cancel(cause)
	if err := <-ended; !errors.Is(err, cause) || len(children()) > 0 {
		t.Errorf("got %v, and the children %v", err, children())
	}
}

func TestTheChildEndsWhenItsParentsPipeCloses(t *testing.T) {
	t.Parallel()
	_, packed := pack(t, endless)
	text, err := json.Marshal(order{Chart: packed, Render: &options})
	agenttest.Check(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), DefaultTime)
	defer cancel()
	cmd := exec.CommandContext(ctx, "/proc/self/exe", entry)
	cmd.Stdin = strings.NewReader(string(text))
	if output, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 1 || len(output) > 0 {
		t.Errorf("got %s: %s", cmd.ProcessState, output)
	}
}
