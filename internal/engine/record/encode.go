package record

import (
	"cmp"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
)

// A Secret holds 1 MiB.
const partBytes = 900 << 10

func (b *body) encode() (parts [][]byte, err error) {
	err = b.encodeTo(func(part []byte) { parts = append(parts, part) })
	return parts, err
}

// zippers are reused because each takes over a megabyte, and a sync saves many small revisions at once.
var zippers = sync.Pool{New: func() any {
	zipper, _ := gzip.NewWriterLevel(io.Discard, gzip.BestSpeed) // Only a level that does not exist is an error.
	return zipper
}}

// encodeTo compresses one entry at a time, so that the body is never in memory as text. It notes the body's usage.
func (b *body) encodeTo(emit func(part []byte)) error {
	parts := &partWriter{emit: emit}
	zipper := zippers.Get().(*gzip.Writer)
	defer zippers.Put(zipper)
	zipper.Reset(parts)
	defer zipper.Reset(io.Discard)
	if err := cmp.Or(b.writeTo(zipper), zipper.Close()); err != nil {
		return err
	}
	emit(parts.part)
	return nil
}

func (b *body) writeTo(to io.Writer) error {
	b.usage = usage{}
	if err := b.writeList(to, `{"objects":[`, b.Objects); err != nil {
		return err
	}
	optional := map[string][]Entry{"leftovers": b.Leftovers, "hooks": b.Hooks, "unserved": b.Unserved}
	for _, key := range slices.Sorted(maps.Keys(optional)) {
		if len(optional[key]) == 0 {
			continue
		}
		if err := b.writeList(to, `,"`+key+`":[`, optional[key]); err != nil {
			return err
		}
	}
	details, err := json.Marshal(b.Details)
	if err := cmp.Or(err, checkDetails(details)); err != nil {
		return err
	}
	if string(details) == "{}" {
		return b.write(to, []byte("}"))
	}
	return b.write(to, fmt.Appendf(nil, `,"details":%s}`, details))
}

func (b *body) writeList(to io.Writer, opening string, entries []Entry) error {
	if err := b.write(to, []byte(opening)); err != nil {
		return err
	}
	for i, entry := range entries {
		text, err := json.Marshal(entry)
		if err != nil {
			return err
		}
		if i < len(entries)-1 {
			text = append(text, ',')
		}
		index := usage{entries: 1, indexBytes: max(0, len(text)-len(entry.Manifest)-len(entry.Before))}
		if err := cmp.Or(entry.checkValues(), b.usage.add(index), b.write(to, text)); err != nil {
			return err
		}
	}
	return b.write(to, []byte("]"))
}

func (b *body) write(to io.Writer, text []byte) error {
	if err := b.usage.add(usage{bytes: len(text)}); err != nil {
		return err
	}
	_, err := to.Write(text)
	return err
}
