package podio

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/podspec"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// Errors to test for with errors.Is.
var (
	// ErrNoExitCode means that nobody knows how the command ended, or whether it still runs:
	// the connection was lost, or the container's runtime reported an error of its own.
	ErrNoExitCode = errors.New("the command gave no exit code")
	// ErrNotRunning means that the target has no pod or container in a state to serve the call.
	ErrNotRunning = errors.New("nothing is running")
)

// ExitError is a command that ended with a code other than 0.
type ExitError struct{ Code int }

func (e *ExitError) Error() string { return "the command exited with code " + strconv.Itoa(e.Code) }

// Size is a terminal's size in characters.
type Size struct{ Width, Height uint16 }

// ExecOptions say what to run, and where its streams go.
type ExecOptions struct {
	// Command is the program and its arguments. No shell reads it.
	Command []string
	// Container is by default the one that kubectl.kubernetes.io/default-container names, or else the first.
	Container string
	// Stdin is optional. A Read that is under way when the command ends cannot be stopped: it is left
	// to return in its own time, and is the last.
	Stdin io.Reader
	// Stdout and Stderr are discarded if nil. They may be the same writer.
	Stdout, Stderr io.Writer
	// TTY gives the command a terminal, whose output all goes to Stdout.
	TTY bool
	// Resize delivers the terminal's size: first as it is, then at each change.
	Resize <-chan Size
}

// Exec runs a command in a pod, or in the newest ready pod of a workload. It returns nil only if the command
// is known to have exited with 0, whatever it wrote to Stderr. Ending the context does not end the command.
func Exec(ctx context.Context, cluster *kube.Cluster, target manifest.ID, options ExecOptions) error {
	if len(options.Command) == 0 {
		return fmt.Errorf("%w: no command to run", kube.ErrInvalid)
	}
	pod, err := podToEnter(ctx, cluster, target)
	if err != nil {
		return err
	}
	options.Container, err = chooseContainer(pod, options.Container)
	if err != nil {
		return err
	}
	if statusOf(pod, options.Container).State.Running == nil {
		return fmt.Errorf("%w: container %q of pod/%s %s", ErrNotRunning, options.Container, pod.Name, describe(pod, options.Container))
	}
	session, err := open(ctx, cluster, pod, options)
	if err == nil {
		err = session.run(ctx, options)
	}
	if err == nil && session.translated {
		err = confirmSuccess(ctx, cluster, pod, options.Container)
	}
	var exit *ExitError
	switch {
	case err == nil, errors.As(err, &exit):
		return err
	case ctx.Err() != nil:
		return context.Cause(ctx)
	default:
		return &kube.Error{Verb: "exec", Object: manifest.IDOf(pod), Err: err}
	}
}

// Output runs a command in the target's default container and returns what it wrote, even beside an error.
func Output(ctx context.Context, cluster *kube.Cluster, target manifest.ID, command ...string) (stdout, stderr []byte, err error) {
	var out, errOut bytes.Buffer
	err = Exec(ctx, cluster, target, ExecOptions{Command: command, Stdout: &out, Stderr: &errOut})
	return out.Bytes(), errOut.Bytes(), err
}

func podToEnter(ctx context.Context, cluster *kube.Cluster, id manifest.ID) (*corev1.Pod, error) {
	t, err := resolve(ctx, cluster, id)
	if err != nil {
		return nil, err
	}
	pods, err := t.pods(ctx)
	if err != nil {
		return nil, err
	}
	if t.is(kinds.Pod) {
		return pods[0], nil
	}
	all := len(pods)
	pods = slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil || !podspec.IsReady(pod) })
	if len(pods) == 0 {
		return nil, fmt.Errorf("%w: %s has no ready pod (0 of %d)", ErrNotRunning, id.Short(), all)
	}
	return slices.MaxFunc(pods, func(a, b *corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) }), nil
}

// describe completes "the container ...", for one that is not running.
func describe(pod *corev1.Pod, container string) string {
	switch state := statusOf(pod, container).State; {
	case state.Terminated != nil:
		return fmt.Sprintf("has ended (exit %d)", state.Terminated.ExitCode)
	case state.Waiting != nil:
		return "is waiting (" + state.Waiting.Reason + ")"
	default:
		return "has not started"
	}
}
