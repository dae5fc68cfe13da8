// Package textfile reads text as people save and publish it: in any Unicode encoding, with any line ends, or at a URL.
package textfile

import (
	"errors"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

const (
	// ByteOrderMark is what some editors put at the start of a file.
	ByteOrderMark = "\uFEFF"
	// LostCharacter stands for bytes that are no character.
	LostCharacter = "\uFFFD"
)

// Decode returns a file's text as UTF-8 with "\n" after every line. Bytes that are no character become
// LostCharacter and make the text damaged, which is harmless in a comment and an error in a value.
func Decode(raw string) (text string, damaged bool, err error) {
	text = raw
	if wide := wideEncoding(raw); wide != nil {
		text, err = wide.NewDecoder().String(raw)
		if err != nil {
			return "", false, err
		}
		if strings.Contains(text, LostCharacter) {
			again, _ := wide.NewEncoder().String(text)
			damaged = again != raw
		}
	} else if !utf8.ValidString(raw) {
		text, damaged = strings.ToValidUTF8(raw, LostCharacter), true
	}
	if strings.Contains(text, "\x00") {
		return "", false, errors.New("this is binary data, not YAML or JSON text")
	}
	if strings.Contains(text, "\r") {
		text = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n").Replace(text)
	}
	// Joining files with cat leaves their byte order marks at the start of a line.
	text = strings.ReplaceAll(strings.TrimLeft(text, ByteOrderMark), "\n"+ByteOrderMark, "\n")
	if !strings.HasSuffix(text, "\n") {
		text += "\n" // as kubectl does; it decides how a last block scalar ends
	}
	return text, damaged, nil
}

// wideEncoding knows UTF-16 and UTF-32 by the byte order mark, or by the zeros around a first ASCII character.
func wideEncoding(raw string) encoding.Encoding {
	switch {
	case len(raw) < 2:
		return nil
	case strings.HasPrefix(raw, "\xff\xfe\x00\x00"), strings.HasPrefix(raw[1:], "\x00\x00\x00"):
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case strings.HasPrefix(raw, "\x00\x00"):
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case strings.HasPrefix(raw, "\xff\xfe"), raw[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case strings.HasPrefix(raw, "\xfe\xff"), raw[0] == 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return nil
}
