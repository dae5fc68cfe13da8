package sandbox

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"
)

// startTimeout is generous because the machine may be compiling and running other clusters meanwhile.
const startTimeout = 5 * time.Minute

// process is a child that dies with this process, on Linux even if that is killed.
type process struct {
	name   string
	log    string
	cmd    *exec.Cmd
	exited chan struct{}
}

// command gives a program none of the caller's environment: no proxy, no kubeconfig, no cloud credentials.
func (s *state) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = s.Dir
	cmd.Env = []string{"HOME=" + s.Dir, "PATH=/usr/sbin:/usr/bin:/sbin:/bin"}
	if os.Getenv(TierVariable) != "" {
		// The cluster uses half of the tests' CPU time, so it trades memory for fewer collections. A benchmark's cluster does not.
		cmd.Env = append(cmd.Env, "GOGC=400", "GOMEMLIMIT=2500MiB")
	}
	cmd.SysProcAttr = childAttributes()
	return cmd
}

func (s *state) spawn(name string, cmd *exec.Cmd) (*process, error) {
	p := &process{name: name, log: s.path("log", name+".log"), cmd: cmd, exited: make(chan struct{})}
	log, err := os.OpenFile(p.log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	cmd.Stdout, cmd.Stderr = log, log
	started := make(chan error)
	go func() {
		// Linux sends the parent-death signal when the thread that started the child ends.
		runtime.LockOSThread()
		defer close(p.exited)
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait()
		}
	}()
	if err := <-started; err != nil {
		return nil, fmt.Errorf("start %s: %w", name, err)
	}
	return p, nil
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill()
	<-p.exited
}

// await polls until ready succeeds. If the process ends or time runs out first, the error quotes its log.
func (p *process) await(ctx context.Context, ready func(context.Context) error) error {
	deadline := time.After(startTimeout)
	for {
		attempt, cancel := context.WithTimeout(ctx, 30*time.Second)
		err := ready(attempt)
		cancel()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-p.exited:
			return fmt.Errorf("%s ended (%s):\n%s", p.name, p.cmd.ProcessState, p.lastLines())
		case <-deadline:
			return fmt.Errorf("%s did not come up: %w\n%s", p.name, err, p.lastLines())
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func (p *process) lastLines() string {
	log, _ := os.ReadFile(p.log)
	lines := strings.Split(strings.TrimSpace(string(log)), "\n")
	return "  " + strings.Join(lines[max(0, len(lines)-20):], "\n  ")
}
