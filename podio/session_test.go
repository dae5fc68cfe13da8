package podio

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/moby/spdystream/spdy"
	"k8s.io/streaming/pkg/httpstream"
)

// inputStream is a command's standard input, which notes what was sent to it.
type inputStream struct {
	bytes.Buffer
	closed bool
}

func (s *inputStream) Close() error {
	s.closed = true
	return nil
}

func TestInputAtHandIsSentBeforeTheCommandStarts(t *testing.T) {
	for name, test := range map[string]struct {
		input        io.Reader // If it is nil, the input is a keyboard that nobody types on.
		early, all   int
		endsEarly    bool
		startIsAfter time.Duration
	}{
		"empty":  {input: strings.NewReader(""), endsEarly: true},
		"short":  {input: strings.NewReader("yes\n"), early: 4, all: 4, endsEarly: true},
		"long":   {input: bytes.NewReader(make([]byte, 1<<20)), early: 64 << 10, all: 1 << 20},
		"silent": {startIsAfter: inputWait},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				keyboard, typing := io.Pipe()
				began, stdin := time.Now(), new(inputStream)
				s := session{stdin: stdin, start: func(context.Context) error {
					synctest.Wait()
					if waited := time.Since(began); stdin.Len() != test.early || stdin.closed != test.endsEarly || waited != test.startIsAfter {
						t.Errorf("started after %s and %d bytes; the input had ended: %t", waited, stdin.Len(), stdin.closed)
					}
					return nil
				}}
				if err := s.startWithInput(t.Context(), cmp.Or[io.Reader](test.input, keyboard), func(err error) { t.Error(err) }); err != nil {
					t.Fatal(err)
				}
				_ = typing.Close()
				synctest.Wait()
				if stdin.Len() != test.all || !stdin.closed {
					t.Errorf("sent %d bytes in all; the input has ended: %t", stdin.Len(), stdin.closed)
				}
			})
		})
	}
}

// silentRuntime answers a request for a stream as the library does when no answer comes.
type silentRuntime struct{ httpstream.Connection }

func (silentRuntime) CreateStream(http.Header) (httpstream.Stream, error) {
	time.Sleep(30 * time.Second)
	return nil, errors.New("timeout occurred")
}

func TestTheWaitForAStreamEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := createStream(ctx, silentRuntime{}, "stdout"); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
		time.Sleep(time.Minute) // This lets the library's wait end.
	})
}

type recordingConn struct {
	net.Conn
	writes [][]byte
}

func (c *recordingConn) Write(data []byte) (int, error) {
	c.writes = append(c.writes, slices.Clone(data))
	return len(data), nil
}

func TestAFrameIsOneWrite(t *testing.T) {
	var conn recordingConn
	var plain bytes.Buffer
	framer, err := spdy.NewFramer(io.MultiWriter(&wholeFrames{Conn: &conn}, &plain), strings.NewReader(""))
	if err != nil {
		t.Fatal(err)
	}
	for _, frame := range []spdy.Frame{
		&spdy.SynStreamFrame{StreamId: 1, Headers: http.Header{"Streamtype": {"stdin"}}},
		&spdy.DataFrame{StreamId: 1, Data: make([]byte, 70_000)},
		&spdy.DataFrame{StreamId: 1, Flags: spdy.DataFlagFin},
		&spdy.PingFrame{Id: 1},
		&spdy.RstStreamFrame{StreamId: 1, Status: spdy.Cancel},
		&spdy.GoAwayFrame{LastGoodStreamId: 1},
	} {
		conn.writes = nil
		plain.Reset()
		if err := framer.WriteFrame(frame); err != nil {
			t.Fatal(err)
		}
		if len(conn.writes) != 1 || !bytes.Equal(conn.writes[0], plain.Bytes()) {
			t.Errorf("a %T of %d bytes was not sent whole in one write, but in %d", frame, plain.Len(), len(conn.writes))
		}
	}
}
