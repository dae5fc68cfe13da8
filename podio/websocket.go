package podio

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"sync"
	"time"

	gorilla "github.com/gorilla/websocket"
	"k8s.io/apimachinery/pkg/util/remotecommand"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport/websocket"
)

const (
	// pingPeriod is just short enough for proxies that close a connection after 30 idle seconds. Pings are rare because
	// whatever reaches a runtime that has just hung up can make the proxies on the way drop the exit code.
	pingPeriod = 25 * time.Second
	// longestSilence is as long as kubectl's, because a server answers no ping while the command leaves its input unread.
	longestSilence = time.Minute
)

// socket speaks v4.channel.k8s.io or v5: each message starts with the number of its stream.
type socket struct {
	conn    *gorilla.Conn
	writing sync.Mutex
}

// openWebSocket asks for version 4 where it can, which the API server passes through to the runtime. Version 5 is
// translated to SPDY on the way. It is needed to close the input, and a runtime can miss a terminal's size without it.
func openWebSocket(ctx context.Context, config *rest.Config, address string, options ExecOptions) (*session, error) {
	protocol := remotecommand.StreamProtocolV4Name
	if options.Stdin != nil || options.TTY {
		protocol = remotecommand.StreamProtocolV5Name
	}
	transport, holder, err := websocket.RoundTripperFor(config)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	conn, err := websocket.Negotiate(transport, holder, request, protocol)
	if err != nil {
		return nil, err
	}
	s := &socket{conn: conn}
	return &session{
		stdin:   channel{s, remotecommand.StreamStdIn},
		resize:  channel{s, remotecommand.StreamResize},
		start:   func(context.Context) error { return nil }, // The upgrade has started the command.
		receive: s.receive,
		close:   func() { _ = conn.Close() },

		translated: protocol == remotecommand.StreamProtocolV5Name,
	}, nil
}

func (s *socket) receive(stdout, stderr io.Writer) ([]byte, error) {
	var (
		status  bytes.Buffer
		pinging sync.WaitGroup
	)
	done := make(chan struct{})
	pinging.Go(func() { s.ping(done) })
	defer pinging.Wait()
	defer func() { _ = s.conn.Close() }()
	defer close(done)

	alive := func(string) error { return s.conn.SetReadDeadline(time.Now().Add(longestSilence)) }
	s.conn.SetPongHandler(alive)
	streams := map[byte]io.Writer{remotecommand.StreamStdOut: stdout, remotecommand.StreamStdErr: stderr, remotecommand.StreamErr: &status}
	for {
		if err := alive(""); err != nil {
			return status.Bytes(), err
		}
		_, message, err := s.conn.ReadMessage()
		if err == nil && len(message) > 1 && streams[message[0]] != nil {
			_, err = streams[message[0]].Write(message[1:])
		}
		if err != nil {
			return status.Bytes(), err
		}
	}
}

func (s *socket) ping(done <-chan struct{}) {
	ticker := time.NewTicker(pingPeriod)
	defer ticker.Stop()
	for {
		select {
		case <-done:
			return
		case <-ticker.C:
			_ = s.conn.WriteControl(gorilla.PingMessage, nil, time.Now().Add(longestSilence)) // A dead connection shows in the read.
		}
	}
}

func (s *socket) send(message []byte) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	return s.conn.WriteMessage(gorilla.BinaryMessage, message)
}

type channel struct {
	*socket
	number byte
}

func (c channel) Write(data []byte) (int, error) {
	if err := c.send(append([]byte{c.number}, data...)); err != nil {
		return 0, err
	}
	return len(data), nil
}

func (c channel) Close() error { return c.send([]byte{remotecommand.StreamClose, c.number}) }
