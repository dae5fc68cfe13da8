package podio

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/ping"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

var errNotServed = fmt.Errorf("the API server is throttling requests, or did not answer, for longer than the limit of %s", ping.Limit)

// logPosition is how far a container's log has been delivered.
type logPosition struct {
	tail *int64
	last time.Time
	// atLast counts the delivered lines whose time is exactly last.
	atLast int
}

// stream delivers the lines after a position, from one request, and moves the position on.
func (r *logReader) stream(ctx context.Context, pod *corev1.Pod, container string, previous bool, position *logPosition) error {
	request := r.cluster.REST().Get().AbsPath("/api/v1/namespaces", pod.Namespace, "pods", pod.Name, "log").
		Param("container", container).Param("timestamps", "true").
		Param("follow", strconv.FormatBool(r.Follow && !previous)).Param("previous", strconv.FormatBool(previous))
	if position.tail != nil && *position.tail >= 0 {
		request.Param("tailLines", strconv.FormatInt(*position.tail, 10))
	}
	if !position.last.IsZero() {
		request.Param("sinceTime", position.last.UTC().Format(time.RFC3339)) // the server takes whole seconds
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	body, err := r.open(ctx, request, cancel)
	if err == nil {
		defer func() { _ = body.Close() }()
		err = r.deliver(ctx, bufio.NewReader(body), Line{Pod: pod.Name, Container: container}, position)
	}
	if err != nil {
		id := manifest.ID{Kind: kinds.Pod.Kind, Namespace: pod.Namespace, Name: pod.Name}
		return &kube.Error{Verb: "read the log of", Object: id, Err: err}
	}
	return nil
}

// open bounds the wait for a log that is not followed. client-go obeys a Retry-After of any length, ten times over.
func (r *logReader) open(ctx context.Context, request *rest.Request, cancel context.CancelCauseFunc) (io.ReadCloser, error) {
	if !r.Follow {
		defer time.AfterFunc(ping.Limit, func() { cancel(errNotServed) }).Stop()
	}
	body, err := request.Stream(ctx)
	if err != nil && errors.Is(context.Cause(ctx), errNotServed) {
		return nil, errNotServed
	}
	return body, err
}

func (r *logReader) deliver(ctx context.Context, lines *bufio.Reader, line Line, position *logPosition) error {
	// The server resumes at a whole second, so the lines that were delivered before come again, and are skipped.
	catchingUp := true
	repeats := position.atLast
	for {
		text, err := lines.ReadString('\n')
		if err != nil && (text == "" || !errors.Is(err, io.EOF)) {
			if errors.Is(err, io.EOF) {
				return nil
			}
			return err
		}
		stamp, rest, _ := strings.Cut(strings.TrimSuffix(text, "\n"), " ")
		line.Time, err = time.Parse(time.RFC3339Nano, stamp)
		if err != nil {
			// The kubelet writes its own errors into the stream, without a time.
			return errors.New(strings.TrimSpace(text))
		}
		if catchingUp && line.Time.Before(position.last) {
			continue
		}
		if catchingUp && line.Time.Equal(position.last) && repeats > 0 {
			repeats--
			continue
		}
		// Standard output and standard error get their timestamps separately, so a later line may bear an earlier time.
		if line.Time.After(position.last) {
			position.last, position.atLast = line.Time, 0
		}
		if line.Time.Equal(position.last) {
			position.atLast++
		}
		catchingUp = false
		position.tail = nil
		line.Text = rest
		if err := r.call(ctx, line); err != nil {
			return err
		}
	}
}

func (r *logReader) call(ctx context.Context, line Line) error {
	r.calling.Lock()
	defer r.calling.Unlock()
	if ctx.Err() == nil {
		if err := r.handle(line); err != nil {
			r.stop(err)
		}
	}
	return context.Cause(ctx)
}
