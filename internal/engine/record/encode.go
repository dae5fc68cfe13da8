package record

import (
	"cmp"
	"compress/gzip"
	"encoding/json"
	"io"
)

// A Secret holds 1 MiB.
const partBytes = 900 << 10

func (b *body) encode() (parts [][]byte, err error) {
	err = b.encodeTo(func(part []byte) { parts = append(parts, part) })
	return parts, err
}

// encodeTo compresses one entry at a time, so that the body is never in memory as text. It notes the body's usage.
func (b *body) encodeTo(emit func(part []byte)) error {
	parts := &partWriter{emit: emit}
	zipper, err := gzip.NewWriterLevel(parts, gzip.BestSpeed)
	if err != nil {
		return err
	}
	if err := cmp.Or(b.writeTo(zipper), zipper.Close()); err != nil {
		return err
	}
	emit(parts.part)
	return nil
}

func (b *body) writeTo(to io.Writer) error {
	b.usage = usage{}
	if len(b.Leftovers) == 0 {
		return b.writeList(to, `{"objects":[`, b.Objects, "]}")
	}
	if err := b.writeList(to, `{"objects":[`, b.Objects, "]"); err != nil {
		return err
	}
	return b.writeList(to, `,"leftovers":[`, b.Leftovers, "]}")
}

func (b *body) writeList(to io.Writer, opening string, entries []Entry, closing string) error {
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
	return b.write(to, []byte(closing))
}

func (b *body) write(to io.Writer, text []byte) error {
	if err := b.usage.add(usage{bytes: len(text)}); err != nil {
		return err
	}
	_, err := to.Write(text)
	return err
}
