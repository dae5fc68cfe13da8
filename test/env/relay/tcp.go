package relay

import (
	"context"
	"io"
	"net"
	"sync"
	"time"
)

// TCP copies bytes between each accepted connection and a target, without reading them.
type TCP struct {
	listener net.Listener
	cancel   context.CancelFunc
	running  sync.WaitGroup
}

// ListenTCP starts a relay to target (host:port) on a free loopback port, as if target were roundTrip away.
// The delay limits no bandwidth, and a new connection pays it once for its handshake.
func ListenTCP(target string, roundTrip time.Duration) (*TCP, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	return ServeTCP(listener, target, roundTrip), nil
}

// ServeTCP is ListenTCP on a listener, which it takes over.
func ServeTCP(listener net.Listener, target string, roundTrip time.Duration) *TCP {
	ctx, cancel := context.WithCancel(context.Background())
	r := &TCP{listener: listener, cancel: cancel}
	r.running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			r.running.Go(func() { forward(ctx, client, target, roundTrip) })
		}
	})
	return r
}

// Addr returns the host:port to connect to.
func (r *TCP) Addr() string { return r.listener.Addr().String() }

// Close ends the relay and all its connections.
func (r *TCP) Close() {
	_ = r.listener.Close()
	r.cancel()
	r.running.Wait()
}

func forward(ctx context.Context, client net.Conn, target string, roundTrip time.Duration) {
	time.Sleep(roundTrip)
	server, err := new(net.Dialer).DialContext(ctx, "tcp", target)
	if err != nil {
		_ = client.Close()
		return
	}
	hangUp := func() { _, _ = client.Close(), server.Close() }
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()

	var directions sync.WaitGroup
	for to, from := range map[net.Conn]net.Conn{server: client, client: server} {
		directions.Go(func() {
			err := copyLate(to, from, roundTrip/2)
			if half, ok := to.(*net.TCPConn); err != nil || !ok || half.CloseWrite() != nil {
				hangUp()
			}
		})
	}
	directions.Wait()
}

// copyLate writes each chunk delay after it was read, and keeps reading meanwhile.
func copyLate(to io.Writer, from io.ReadCloser, delay time.Duration) error {
	if delay == 0 {
		_, err := io.Copy(to, from)
		return err
	}
	type chunk struct {
		data []byte
		due  time.Time
	}
	inFlight := make(chan chunk, 4096)
	var readErr, writeErr error
	go func() {
		defer close(inFlight)
		buffer := make([]byte, 64<<10)
		for readErr == nil {
			var n int
			n, readErr = from.Read(buffer)
			inFlight <- chunk{append([]byte(nil), buffer[:n]...), time.Now().Add(delay)}
		}
	}()
	for c := range inFlight {
		if writeErr != nil {
			continue
		}
		time.Sleep(time.Until(c.due))
		_, writeErr = to.Write(c.data)
		if writeErr != nil {
			_ = from.Close() // ends the reader
		}
	}
	if writeErr != nil || readErr == io.EOF {
		return writeErr
	}
	return readErr
}
