package relay

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net"
	"testing"
	"time"
)

func TestTCPDeliversEveryByteNoSoonerThanTheRoundTrip(t *testing.T) {
	for _, roundTrip := range []time.Duration{0, 30 * time.Millisecond} {
		t.Run(roundTrip.String(), func(t *testing.T) {
			echo, err := net.Listen("tcp", "127.0.0.1:0")
			if err != nil {
				t.Fatal(err)
			}
			defer func() { _ = echo.Close() }()
			go func() {
				if conn, err := echo.Accept(); err == nil {
					_, _ = io.Copy(conn, conn)
					_ = conn.Close()
				}
			}()
			relay, err := ListenTCP(echo.Addr().String(), roundTrip)
			if err != nil {
				t.Fatal(err)
			}
			defer relay.Close()
			conn, err := net.Dial("tcp", relay.Addr())
			if err != nil {
				t.Fatal(err)
			}
			defer func() { _ = conn.Close() }()

			for range 2 { // the second is past the handshake's delay
				start := time.Now()
				_, _ = conn.Write([]byte{1})
				if _, err := conn.Read(make([]byte, 1)); err != nil || time.Since(start) < roundTrip {
					t.Fatalf("one byte came back after %s: %v", time.Since(start), err)
				}
			}
			sent := make([]byte, 4<<20)
			_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
			go func() {
				_, _ = conn.Write(sent)
				_ = conn.(*net.TCPConn).CloseWrite()
			}()
			if received, err := io.ReadAll(conn); err != nil || !bytes.Equal(received, sent) {
				t.Errorf("got %d bytes of %d, or others than were sent: %v", len(received), len(sent), err)
			}
		})
	}
}
