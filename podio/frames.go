package podio

import (
	"encoding/binary"
	"net"
)

// frameHeader is the size of the header of every SPDY frame. Its last three bytes give the length of the rest.
const frameHeader = 8

// wholeFrames sends each SPDY frame in one write, where the library makes one for each field. A runtime that has hung up
// refuses the second write that reaches it, and the proxies on the way then drop an exit code that they have not passed on.
// The library writes one frame at a time.
type wholeFrames struct {
	net.Conn
	frame []byte
}

func (w *wholeFrames) Write(data []byte) (int, error) {
	w.frame = append(w.frame, data...)
	if len(w.frame) < frameHeader || len(w.frame) < frameHeader+int(binary.BigEndian.Uint32(w.frame[4:])&0xffffff) {
		return len(data), nil
	}
	_, err := w.Conn.Write(w.frame)
	w.frame = w.frame[:0]
	if err != nil {
		return 0, err
	}
	return len(data), nil
}
