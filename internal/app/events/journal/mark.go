package journal

import (
	"encoding/binary"
	"hash/crc32"
	"os"
	"path/filepath"
	"sync"
)

const (
	marksDir    = "marks"
	markVersion = 1
)

// mark records the last sequence of one of the embedded server's streams. It is kept outside the stream's files,
// because a truncated file cannot show what it has lost. It is never ahead of what the server has acknowledged.
type mark struct {
	Version uint8
	Last    uint64
	// Totals are the Writer's. Counted is false until a Writer has set them.
	Counted bool
	Totals  totals
}

func (m mark) encode() []byte {
	m.Version = markVersion
	data, _ := binary.Append(nil, binary.LittleEndian, m) // every field has a fixed size
	return binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
}

// decodeMark returns the zero mark for damaged data. That only makes the count of a later loss less exact.
func decodeMark(data []byte) (m mark) {
	size, err := binary.Decode(data, binary.LittleEndian, &m)
	if err != nil || m.Version != markVersion || len(data) < size+4 {
		return mark{}
	}
	if binary.LittleEndian.Uint32(data[size:]) != crc32.ChecksumIEEE(data[:size]) {
		return mark{}
	}
	return m
}

// marks holds a file for each stream. It is safe for concurrent use.
type marks struct {
	dir string

	mu     sync.Mutex
	values map[string]mark
	files  map[string]*os.File
}

func loadMarks(stateDir string) *marks {
	m := &marks{dir: filepath.Join(stateDir, marksDir), values: map[string]mark{}, files: map[string]*os.File{}}
	files, _ := os.ReadDir(m.dir) // a state folder from an earlier version of Landfall has no marks
	for _, file := range files {
		data, _ := os.ReadFile(filepath.Join(m.dir, file.Name())) // an unreadable mark counts as a damaged one
		if value := decodeMark(data); value.Last > 0 {
			m.values[file.Name()] = value
		}
	}
	return m
}

func (m *marks) get(stream string) mark {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.values[stream]
}

func (m *marks) streams() (names []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for name := range m.values {
		names = append(names, name)
	}
	return names
}

// update changes a mark. It writes in place and does not sync, so it costs little. It ignores write errors, because
// a mark that lags only makes the count of a later loss less exact.
func (m *marks) update(stream string, change func(*mark)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	value := m.values[stream]
	change(&value)
	m.values[stream] = value
	if m.files != nil && m.files[stream] == nil && os.MkdirAll(m.dir, 0o700) == nil {
		m.files[stream], _ = os.OpenFile(filepath.Join(m.dir, stream), os.O_WRONLY|os.O_CREATE, 0o600)
	}
	if file := m.files[stream]; file != nil {
		_, _ = file.WriteAt(value.encode(), 0)
	}
}

func (m *marks) close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, file := range m.files {
		_ = file.Close() // nothing is buffered
	}
	m.files = nil
}
