package relay

import (
	"net"
	"sync"
)

type linkState int

const (
	flowing linkState = iota
	stalled
	cut
)

// link is a listener whose connections can be reset or silenced below TLS, as a network would.
type link struct {
	net.Listener

	mu      sync.Mutex
	changed *sync.Cond
	state   linkState
	conns   map[*linkConn]struct{}
}

func newLink(listener net.Listener) *link {
	l := &link{Listener: listener, conns: map[*linkConn]struct{}{}}
	l.changed = sync.NewCond(&l.mu)
	return l
}

func (l *link) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if admitted := l.admit(conn); admitted != nil {
			return admitted, nil
		}
	}
}

// admit resets a connection to a cut link. Closing the listener instead would let another process take the port.
func (l *link) admit(conn net.Conn) *linkConn {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.state == cut {
		reset(conn)
		return nil
	}
	c := &linkConn{Conn: conn, link: l}
	l.conns[c] = struct{}{}
	return c
}

func (l *link) set(state linkState) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.state = state
	if state == cut {
		for c := range l.conns {
			reset(c.Conn)
		}
		clear(l.conns)
	}
	l.changed.Broadcast()
}

func (l *link) abandon() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for c := range l.conns {
		c.abandoned = true
	}
}

func reset(conn net.Conn) {
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
	_ = conn.Close()
}

type linkConn struct {
	net.Conn
	link      *link
	abandoned bool // guarded by link.mu
}

func (c *linkConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 {
		c.waitWhileSilent()
	}
	return n, err
}

func (c *linkConn) Write(p []byte) (int, error) {
	c.waitWhileSilent()
	return c.Conn.Write(p)
}

func (c *linkConn) Close() error {
	c.link.mu.Lock()
	delete(c.link.conns, c)
	c.link.changed.Broadcast()
	c.link.mu.Unlock()
	return c.Conn.Close()
}

func (c *linkConn) waitWhileSilent() {
	l := c.link
	l.mu.Lock()
	defer l.mu.Unlock()
	for {
		if _, open := l.conns[c]; !open || (l.state != stalled && !c.abandoned) {
			return
		}
		l.changed.Wait()
	}
}
