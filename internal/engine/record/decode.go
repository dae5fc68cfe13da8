package record

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"slices"
	"sync"
)

// The parser's own words are never passed on, since they can quote a Secret.
var errNotARecord = errors.New("not a record")

// usualBytes is the size up to which a body is unpacked without being measured first.
const usualBytes = 4 << 20

// largeBodies lets one be unpacked at a time, since a listing reads many records at once.
var largeBodies sync.Mutex

// decodeBody relies on gzip's checksum to notice damage.
func decodeBody(parts [][]byte) (*body, error) {
	unzipper, err := gzip.NewReader(joined(parts))
	if err != nil {
		return nil, err
	}
	plain, err := io.ReadAll(io.LimitReader(unzipper, usualBytes))
	if err != nil {
		return nil, err
	}
	if len(plain) < usualBytes {
		return parseBody(plain)
	}
	size, err := measure(joined(parts), maxBodyBytes)
	if err != nil {
		return nil, err
	}
	return decodeMeasured(parts, size)
}

// decodeMeasured is decodeBody for a caller who knows the unpacked size.
func decodeMeasured(parts [][]byte, size int) (*body, error) {
	if size >= usualBytes {
		largeBodies.Lock()
		defer largeBodies.Unlock()
	}
	unzipper, err := gzip.NewReader(joined(parts))
	if err != nil {
		return nil, err
	}
	plain := make([]byte, size)
	if _, err := io.ReadFull(unzipper, plain); err != nil {
		return nil, err
	}
	return parseBody(plain)
}

func joined(parts [][]byte) io.Reader {
	readers := make([]io.Reader, len(parts))
	for i, part := range parts {
		readers[i] = bytes.NewReader(part)
	}
	return io.MultiReader(readers...)
}

// measure returns the size that a stream unpacks to, and stops reading as soon as that passes the limit.
func measure(packed io.Reader, limit int) (int, error) {
	unzipper, err := gzip.NewReader(packed)
	if err != nil {
		return 0, err
	}
	size, err := io.Copy(io.Discard, io.LimitReader(unzipper, int64(limit)+1))
	if err == nil && size > int64(limit) {
		err = errTooLarge
	}
	return int(size), err
}

// parseBody leaves the objects where they are in the text, and counts the entries before it makes room for them.
// json.Unmarshal would copy every object, and would take 200 bytes for each empty entry of a crafted record.
func parseBody(plain []byte) (*body, error) {
	b := &body{usage: usage{bytes: len(plain)}}
	plain = bytes.TrimSpace(plain)
	if !json.Valid(plain) || plain[0] != '{' {
		return nil, errNotARecord
	}
	lists := map[string]*[]Entry{`"objects"`: &b.Objects, `"leftovers"`: &b.Leftovers, `"hooks"`: &b.Hooks, `"unserved"`: &b.Unserved}
	for field := range members(plain) {
		key, value := cutKey(field)
		if string(key) == `"details"` {
			if err := b.parseDetails(value); err != nil {
				return nil, err
			}
		}
		list := lists[string(key)]
		if list == nil || string(value) == "null" {
			continue
		}
		if value[0] != '[' {
			return nil, errNotARecord
		}
		count := 0
		for range members(value) {
			if err := b.usage.add(usage{entries: 1}); err != nil {
				return nil, err
			}
			count++
		}
		*list = make([]Entry, 0, count)
		for text := range members(value) {
			entry, err := b.parseEntry(text)
			if err != nil {
				return nil, err
			}
			*list = append(*list, entry)
		}
	}
	if slices.ContainsFunc(b.Hooks, func(entry Entry) bool { return entry.Hook == nil }) {
		return nil, errNotARecord
	}
	return b, nil
}

func (b *body) parseDetails(text []byte) error {
	if err := checkDetails(text); err != nil {
		return err
	}
	if json.Unmarshal(text, &b.Details) != nil {
		return errNotARecord
	}
	return nil
}

func (b *body) parseEntry(text []byte) (entry Entry, err error) {
	if text[0] != '{' {
		return entry, errNotARecord
	}
	index := []byte("{")
	for field := range members(text) {
		switch key, value := cutKey(field); string(key) {
		case `"manifest"`:
			entry.Manifest = value
		case `"before"`:
			entry.Before = value
		default:
			if err := b.usage.add(usage{indexBytes: len(field)}); err != nil {
				return entry, err
			}
			index = append(append(index, field...), ',')
		}
	}
	if json.Unmarshal(append(bytes.TrimSuffix(index, []byte(",")), '}'), &entry) != nil {
		return entry, errNotARecord
	}
	return entry, entry.checkValues()
}

// members yields the items of a valid JSON list, or the fields of an object with their keys, without copying them.
func members(text []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		depth, start, inString := 0, 1, false
		for i := 1; i < len(text); i++ {
			switch c := text[i]; {
			case c == '"':
				inString = !inString
			case inString:
				if c == '\\' {
					i++
				}
			case c == '[' || c == '{':
				depth++
			case depth > 0 && (c == ']' || c == '}'):
				depth--
			case depth == 0 && (c == ',' || c == ']' || c == '}'):
				if member := bytes.TrimSpace(text[start:i]); len(member) > 0 && !yield(member[:len(member):len(member)]) {
					return
				}
				start = i + 1
			}
		}
	}
}

// cutKey returns a field's key with its quotes. It cuts a key that holds a colon short, and no known key has one.
func cutKey(field []byte) (key, value []byte) {
	key, value, _ = bytes.Cut(field, []byte(":"))
	return bytes.TrimSpace(key), bytes.TrimSpace(value)
}
