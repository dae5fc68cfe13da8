package feed

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/s2"
)

// Store keeps what [Resume] needs to go on where it stopped: a map of opaque, versioned values. Several watches may
// share one, if they differ in kind or in name. One watch makes one call at a time.
type Store interface {
	// Load returns, in a map of the caller's own, the values whose keys start with prefix, after all Commits so far.
	Load(ctx context.Context, prefix string) (map[string][]byte, error)
	// Commit takes a change, or nil, with the writes that record it; a nil value removes its key. Commits may reach
	// the disk later, but in order, and the writes never without the change. Nobody alters the values afterwards.
	Commit(ctx context.Context, change *Change, writes map[string][]byte) error
}

type memoryStore struct {
	values map[string][]byte
	handle func(Change) error
}

func (s memoryStore) Load(_ context.Context, prefix string) (map[string][]byte, error) {
	found := map[string][]byte{}
	for key, value := range s.values {
		if strings.HasPrefix(key, prefix) {
			found[key] = value
		}
	}
	return found, nil
}

func (s memoryStore) Commit(_ context.Context, change *Change, writes map[string][]byte) error {
	if change != nil {
		if err := s.handle(*change); err != nil {
			return err
		}
	}
	for key, value := range writes {
		if value == nil {
			delete(s.values, key)
		} else {
			s.values[key] = value
		}
	}
	return nil
}

// valueFormat is the first byte of every stored value.
const valueFormat = 1

var errStoredValue = errors.New("the stored state is damaged, or was written by a newer version of Landfall")

// position is how far the watch of one namespace has come.
type position struct {
	// Version is empty during a list.
	Version string `json:"version,omitempty"`
	// Scope is a hash of all that selects objects. Version is good for that scope only.
	Scope string `json:"scope"`
	// Cluster is the UID of kube-system, if the caller may read it.
	Cluster string `json:"cluster,omitempty"`
	// Lists counts the complete lists. It keeps the ids of inferred changes apart.
	Lists int `json:"lists"`
	// Synced is set once a list of this scope is complete.
	Synced bool      `json:"synced"`
	Since  time.Time `json:"since"`
}

func encodeJSON(value any) []byte {
	data, _ := json.Marshal(value) // only this file's plain structs come here
	return append([]byte{valueFormat}, data...)
}

func decodeJSON(data []byte, value any) error {
	if len(data) == 0 || data[0] != valueFormat || json.Unmarshal(data[1:], value) != nil {
		return errStoredValue
	}
	return nil
}

// snapshot is an object as last reported. Only a redacted Secret has digests.
type snapshot struct {
	object  []byte
	digests map[string]string
}

var scratch = sync.Pool{New: func() any { return new([]byte) }}

// encode compresses, because the last states of all objects stay in memory.
func (s snapshot) encode() []byte {
	plain := s.object
	if s.digests != nil {
		digests, _ := json.Marshal(s.digests) // a map of strings always encodes
		plain = bytes.Join([][]byte{s.object, digests}, []byte{0})
	}
	buffer := scratch.Get().(*[]byte)
	defer scratch.Put(buffer)
	*buffer = s2.Encode((*buffer)[:cap(*buffer)], plain)
	return append(append(make([]byte, 0, 1+len(*buffer)), valueFormat), *buffer...)
}

func decodeSnapshot(data []byte) (snapshot, error) {
	if len(data) == 0 || data[0] != valueFormat {
		return snapshot{}, errStoredValue
	}
	plain, err := s2.Decode(nil, data[1:])
	if err != nil {
		return snapshot{}, errStoredValue
	}
	object, digests, redacted := bytes.Cut(plain, []byte{0})
	s := snapshot{object: object}
	if redacted && json.Unmarshal(digests, &s.digests) != nil {
		return snapshot{}, errStoredValue
	}
	return s, nil
}
