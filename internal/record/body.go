package record

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/landfall-dev/landfall/manifest"
)

const (
	// A Secret holds 1 MiB.
	partBytes = 900 << 10
	// maxBodyBytes keeps a crafted record from exhausting memory as it is decompressed.
	maxBodyBytes = 512 << 20
)

// body is what one namespace holds of a revision.
type body struct {
	Objects   []Entry `json:"objects"`
	Leftovers []Entry `json:"leftovers,omitempty"`
}

// split keeps each Secret's values in that Secret's own namespace, so that the right to read the record
// shows nothing that it did not show before.
func (r *Revision) split() map[string]*body {
	bodies := map[string]*body{r.Namespace: {Objects: slices.Clone(r.Objects), Leftovers: slices.Clone(r.Leftovers)}}
	for _, entry := range bodies[r.Namespace].entries() {
		namespace := entry.ID.Namespace
		if entry.ID.Group != "" || entry.ID.Kind != "Secret" || namespace == r.Namespace || entry.Manifest == nil && entry.Before == nil {
			continue
		}
		if bodies[namespace] == nil {
			bodies[namespace] = &body{}
		}
		bodies[namespace].Objects = append(bodies[namespace].Objects, *entry)
		entry.Manifest, entry.Before = nil, nil
	}
	return bodies
}

// join puts back the values that split took out.
func (b *body) join(namespace string, values *body) {
	byID := map[manifest.ID]Entry{}
	for _, entry := range values.Objects {
		byID[entry.ID] = entry
	}
	for _, entry := range b.entries() {
		if found, ok := byID[entry.ID]; ok && entry.ID.Namespace == namespace {
			entry.Manifest, entry.Before = found.Manifest, found.Before
		}
	}
}

func (b *body) entries() []*Entry {
	var all []*Entry
	for _, list := range [][]Entry{b.Objects, b.Leftovers} {
		for i := range list {
			all = append(all, &list[i])
		}
	}
	return all
}

func (b *body) encode() ([][]byte, error) {
	plain, err := json.Marshal(b)
	if err != nil {
		return nil, err
	}
	if len(plain) > maxBodyBytes {
		return nil, fmt.Errorf("the release is larger than the %d MiB that a record holds", maxBodyBytes>>20)
	}
	var packed bytes.Buffer
	zipper, err := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	if err != nil {
		return nil, err
	}
	if _, err := zipper.Write(plain); err != nil {
		return nil, err
	}
	if err := zipper.Close(); err != nil {
		return nil, err
	}
	return slices.Collect(slices.Chunk(packed.Bytes(), partBytes)), nil
}

// decodeBody relies on gzip's checksum to notice damage.
func decodeBody(parts [][]byte) (*body, error) {
	plain, err := unpack(bytes.Join(parts, nil))
	if err != nil {
		return nil, err
	}
	var b body
	if err := json.Unmarshal(plain, &b); err != nil {
		return nil, fmt.Errorf("not a record: %T", err) // the parser's own words can quote a Secret
	}
	return &b, nil
}

// unpack measures a large body before it makes room for it.
func unpack(packed []byte) ([]byte, error) {
	const usualBytes = 16 << 20
	unzipper, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	plain, err := io.ReadAll(io.LimitReader(unzipper, usualBytes))
	if err != nil || len(plain) < usualBytes {
		return plain, err
	}
	rest, err := io.Copy(io.Discard, io.LimitReader(unzipper, maxBodyBytes-usualBytes+1))
	if err != nil {
		return nil, err
	}
	if usualBytes+rest > maxBodyBytes {
		return nil, fmt.Errorf("it unpacks to more than the limit of %d MiB", maxBodyBytes>>20)
	}
	if err := unzipper.Reset(bytes.NewReader(packed)); err != nil {
		return nil, err
	}
	plain = make([]byte, usualBytes+rest)
	_, err = io.ReadFull(unzipper, plain)
	return plain, err
}
