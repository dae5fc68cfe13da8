package record

import "io"

// partReader fetches a few parts at a time as they are read, so that no more are fetched once the data has turned
// out to be damaged or too large.
type partReader struct {
	count int
	fetch func(from, to int) ([][]byte, error)
	parts [][]byte
	// at and offset are where the next read starts.
	at, offset int
	// err is set if a part could not be fetched. It is not set if the data is damaged.
	err error
}

func (r *partReader) decode(limit int) (*body, error) {
	if len(r.parts) == r.count {
		return decodeBody(r.parts)
	}
	size, err := measure(r, limit)
	if err != nil {
		return nil, err
	}
	return decodeMeasured(r.parts, size)
}

func (r *partReader) Read(buffer []byte) (int, error) {
	for ; r.at < r.count; r.at, r.offset = r.at+1, 0 {
		if r.at == len(r.parts) {
			var more [][]byte
			more, r.err = r.fetch(r.at, min(r.at+parallelParts, r.count))
			if r.err != nil {
				return 0, r.err
			}
			r.parts = append(r.parts, more...)
		}
		if rest := r.parts[r.at][r.offset:]; len(rest) > 0 {
			n := copy(buffer, rest)
			r.offset += n
			return n, nil
		}
	}
	return 0, io.EOF
}

// partWriter cuts a stream into parts, and hands each on as soon as it is full.
type partWriter struct {
	emit func(part []byte)
	part []byte
}

func (w *partWriter) Write(data []byte) (int, error) {
	for rest := data; len(rest) > 0; {
		if len(w.part) == partBytes {
			w.emit(w.part)
			w.part = make([]byte, 0, partBytes)
		}
		room := min(len(rest), partBytes-len(w.part))
		w.part = append(w.part, rest[:room]...)
		rest = rest[room:]
	}
	return len(data), nil
}
