package podio

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/remotecommand"
)

const (
	// earlyReads is how often the input is read before the command starts: enough for a short input and its end.
	// A runtime takes only a little input before the start, and then stops reading the connection.
	earlyReads = 2
	// inputWait is how long the start waits for those reads.
	inputWait = 100 * time.Millisecond
)

// session is the streams of one command. client-go's executors cannot serve here: they read streams that end
// without a status as success, and drop errors in reading input and writing output.
type session struct {
	stdin  io.WriteCloser
	resize io.Writer
	// start opens the last stream, upon which the runtime starts the command.
	start func(context.Context) error
	// receive copies the output until the streams end, and returns what came on the status stream.
	receive func(stdout, stderr io.Writer) (status []byte, err error)
	close   func()
	// translated is set if the status comes from the API server's WebSocket translator. That runs client-go's executor,
	// and so reports success for streams that merely ended.
	translated bool
}

func (s *session) run(ctx context.Context, options ExecOptions) error {
	ctx, cancel := context.WithCancelCause(ctx)
	var background sync.WaitGroup
	defer background.Wait()
	defer cancel(nil)
	background.Go(func() {
		<-ctx.Done()
		s.close()
	})
	if options.TTY {
		background.Go(func() { s.sendSizes(ctx, options.Resize) })
	}
	var status []byte
	err := s.startWithInput(ctx, options.Stdin, cancel)
	if err == nil {
		var writing sync.Mutex
		status, err = s.receive(
			&output{to: options.Stdout, mu: &writing, fail: cancel},
			&output{to: options.Stderr, mu: &writing, fail: cancel})
	}
	if cause := context.Cause(ctx); cause != nil {
		return fmt.Errorf("%w: %w", ErrNoExitCode, cause)
	}
	return readStatus(status, err)
}

// startWithInput sends the input that is at hand before it starts the command. A command that ignores its input can end
// at once, and input that arrives just then can cost its exit code.
func (s *session) startWithInput(ctx context.Context, input io.Reader, fail context.CancelCauseFunc) error {
	if input == nil {
		return s.start(ctx)
	}
	sent, started := make(chan struct{}), make(chan struct{})
	defer close(started)
	go func() {
		buffer, more := make([]byte, 32<<10), true
		for range earlyReads {
			more = more && s.sendInput(input, buffer, fail)
		}
		close(sent)
		<-started
		for more {
			more = s.sendInput(input, buffer, fail)
		}
	}()
	select {
	case <-sent:
	case <-time.After(inputWait):
	}
	return s.start(ctx)
}

func (s *session) sendSizes(ctx context.Context, sizes <-chan Size) {
	for {
		select {
		case <-ctx.Done():
			return
		case size, open := <-sizes:
			if !open || json.NewEncoder(s.resize).Encode(size) != nil {
				return
			}
		}
	}
}

// sendInput passes one read of the input to the command. A command that stops reading is no error. An error in reading
// the input ends the session, so that the command does not take it for the end of the file.
func (s *session) sendInput(input io.Reader, buffer []byte, fail context.CancelCauseFunc) (more bool) {
	n, err := input.Read(buffer)
	if n > 0 {
		if _, err := s.stdin.Write(buffer[:n]); err != nil {
			return false
		}
	}
	if errors.Is(err, io.EOF) {
		_ = s.stdin.Close() // a broken connection shows in receive
	} else if err != nil {
		fail(fmt.Errorf("read its input: %w", err))
	}
	return err == nil
}

type output struct {
	to   io.Writer
	mu   *sync.Mutex
	fail context.CancelCauseFunc
}

func (o *output) Write(data []byte) (int, error) {
	if o.to == nil {
		return len(data), nil
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	n, err := o.to.Write(data)
	if err != nil {
		o.fail(fmt.Errorf("write its output: %w", err))
	}
	return n, err
}

func readStatus(data []byte, streamErr error) error {
	var status metav1.Status
	if err := json.Unmarshal(data, &status); err != nil {
		return fmt.Errorf("%w: the connection was lost: %w", ErrNoExitCode, cmp.Or(streamErr, io.ErrUnexpectedEOF))
	}
	if status.Status == metav1.StatusSuccess {
		return nil
	}
	if status.Reason == remotecommand.NonZeroExitCodeReason && status.Details != nil {
		for _, cause := range status.Details.Causes {
			if code, err := strconv.Atoi(cause.Message); err == nil && code != 0 && cause.Type == remotecommand.ExitCodeCauseType {
				return &ExitError{Code: code}
			}
		}
	}
	return fmt.Errorf("%w: %s", ErrNoExitCode, status.Message)
}
