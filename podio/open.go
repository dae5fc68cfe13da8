package podio

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http/httptrace"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/streaming/pkg/httpstream"

	"github.com/landfall-dev/landfall/kube"
)

// open starts the command. SPDY comes first, because the API server passes it through to the container's runtime,
// so that a status can only be the runtime's own. WebSocket is for the proxies that refuse SPDY.
func open(ctx context.Context, cluster *kube.Cluster, pod *corev1.Pod, options ExecOptions) (*session, error) {
	request := cluster.REST().Post().AbsPath("/api/v1/namespaces", pod.Namespace, "pods", pod.Name, "exec").
		Param("container", options.Container).
		Param("stdin", strconv.FormatBool(options.Stdin != nil)).
		Param("stdout", "true").
		Param("stderr", strconv.FormatBool(!options.TTY)).
		Param("tty", strconv.FormatBool(options.TTY))
	for _, argument := range options.Command {
		request.Param("command", argument)
	}
	address := request.URL().String()

	s, err := handshake(ctx, func(ctx context.Context) (*session, error) { return openSPDY(ctx, cluster.Config(), address, options) })
	if refused, ok := errors.AsType[notStarted](err); ok && ctx.Err() == nil {
		s, err = handshake(ctx, func(ctx context.Context) (*session, error) {
			return openWebSocket(ctx, cluster.Config(), address, options)
		})
		if upgradeErr, ok := errors.AsType[*httpstream.UpgradeFailureError](err); ok {
			err = betterRefusal(refused.error, upgradeErr.Cause)
		} else if httpstream.IsHTTPSProxyError(err) {
			err = refused.error
		}
	}
	var (
		refusal apierrors.APIStatus
		network *net.OpError
	)
	switch {
	case err == nil, errors.As(err, &refusal):
		return s, err
	case errors.As(err, &network) && network.Op == "dial":
		return nil, fmt.Errorf("%w: %w", kube.ErrUnreachable, err)
	default:
		return nil, fmt.Errorf("%w: %w", ErrNoExitCode, err)
	}
}

// notStarted is an error that came before the command could start, so that another try cannot run it twice.
type notStarted struct{ error }

func (e notStarted) Unwrap() error { return e.error }

// betterRefusal prefers the API server's reason to that of a proxy, which may only have disliked the protocol.
func betterRefusal(ofSPDY, ofWebSocket error) error {
	givesReason := func(err error) bool { return apierrors.ReasonForError(err) != metav1.StatusReasonUnknown }
	if givesReason(ofWebSocket) && (!givesReason(ofSPDY) || apierrors.IsBadRequest(ofSPDY)) {
		return ofWebSocket
	}
	return ofSPDY
}

// handshake closes the connection if the context ends meanwhile, which neither protocol's library does.
func handshake(ctx context.Context, dial func(context.Context) (*session, error)) (*session, error) {
	release := func() bool { return true }
	defer func() { release() }()
	return dial(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) {
		release = context.AfterFunc(ctx, func() { _ = got.Conn.Close() })
	}}))
}
