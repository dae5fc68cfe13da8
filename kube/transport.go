package kube

import (
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
)

const (
	dialTimeout = 5 * time.Second
	// client-go takes 45 s to notice a dead HTTP/2 connection, and keeps sending requests into it meanwhile.
	pingAfter   = 8 * time.Second
	pingTimeout = 7 * time.Second
	// A Date header is cut to the second and spends time in flight, so a smaller offset is noise.
	leastClockSkew = 3 * time.Second
)

func (c *Cluster) tune(config *rest.Config) *rest.Config {
	tuned := rest.CopyConfig(config)
	tuned.QPS, tuned.RateLimiter = -1, nil
	tuned.Timeout = 0 // it would cut watches; attempt applies it to single requests
	tuned.WarningHandlerWithContext = rest.NoWarnings{}
	if tuned.UserAgent == "" {
		tuned.UserAgent = "landfall"
	}
	if tuned.Transport == nil {
		if tuned.Dial == nil {
			tuned.Dial = (&net.Dialer{Timeout: dialTimeout, KeepAlive: 15 * time.Second}).DialContext
		}
		tuned.WrapTransport = transport.Wrappers(c.sockets.adopt, tuned.WrapTransport)
	}
	tuned.Wrap(func(next http.RoundTripper) http.RoundTripper { return &clockReader{next: next, clock: c.clock} })
	return tuned
}

// sockets holds the innermost transport. client-go shares transports between clients unless they have their own
// dialer, as this one does, so it is safe to tune and to close.
type sockets struct{ transport *http.Transport }

func (s *sockets) adopt(outer http.RoundTripper) http.RoundTripper {
	for inner := outer; ; {
		switch t := inner.(type) {
		case *http.Transport:
			t.HTTP2 = &http.HTTP2Config{SendPingTimeout: pingAfter, PingTimeout: pingTimeout}
			t.TLSHandshakeTimeout = dialTimeout
			s.transport = t
			return outer
		case utilnet.RoundTripperWrapper:
			inner = t.WrappedRoundTripper()
		default:
			return outer
		}
	}
}

func (s *sockets) closeIdle() {
	if s.transport != nil {
		s.transport.CloseIdleConnections()
	}
}

type serverClock struct{ offset atomic.Int64 }

func (c *serverClock) now() time.Time { return time.Now().Add(time.Duration(c.offset.Load())) }

// clockReader sets the server's clock from the Date header of each prompt answer.
type clockReader struct {
	next  http.RoundTripper
	clock *serverClock
}

func (r *clockReader) RoundTrip(request *http.Request) (*http.Response, error) {
	sent := time.Now()
	response, err := r.next.RoundTrip(request)
	// The answer of a pod's or a Service's proxy has that pod's date.
	if err != nil || time.Since(sent) > time.Second || strings.Contains(request.URL.Path, "/proxy/") {
		return response, err
	}
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		offset := time.Until(date)
		if offset.Abs() < leastClockSkew {
			offset = 0
		}
		r.clock.offset.Store(int64(offset))
	}
	return response, nil
}

func (r *clockReader) WrappedRoundTripper() http.RoundTripper { return r.next }

// abandonable is a transport that returns when a request's context ends. client-go runs a credential plugin without a
// context, and a plugin may wait for ever for a user who is not there.
type abandonable struct{ next http.RoundTripper }

func (a abandonable) RoundTrip(request *http.Request) (*http.Response, error) {
	type reply struct {
		response *http.Response
		err      error
	}
	replies, ended := make(chan reply), request.Context().Done()
	go func() {
		response, err := a.next.RoundTrip(request)
		select {
		case replies <- reply{response, err}:
		case <-ended:
			if err == nil {
				_ = response.Body.Close()
			}
		}
	}()
	select {
	case r := <-replies:
		return r.response, r.err
	case <-ended:
		return nil, request.Context().Err()
	}
}

func (a abandonable) WrappedRoundTripper() http.RoundTripper { return a.next }
