package manifest

import (
	"errors"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

const (
	byteOrderMark = "\uFEFF"
	lostCharacter = "\uFFFD"
	noBreakSpace  = "\u00A0" // comes with text copied from a web page
)

// decodeText returns a file's text as UTF-8 with "\n" after every line. Bytes that are no character become
// lostCharacter and make the text damaged, which is harmless in a comment and an error in a value.
func decodeText(raw string) (text string, damaged bool, err error) {
	text = raw
	if wide := wideEncoding(raw); wide != nil {
		text, err = wide.NewDecoder().String(raw)
		if err != nil {
			return "", false, err
		}
		if strings.Contains(text, lostCharacter) {
			again, _ := wide.NewEncoder().String(text)
			damaged = again != raw
		}
	} else if !utf8.ValidString(raw) {
		text, damaged = strings.ToValidUTF8(raw, lostCharacter), true
	}
	if strings.Contains(text, "\x00") {
		return "", false, errors.New("this is binary data, not YAML or JSON text")
	}
	if strings.Contains(text, "\r") {
		text = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n").Replace(text)
	}
	// Joining files with cat leaves their byte order marks at the start of a line.
	text = strings.ReplaceAll(strings.TrimLeft(text, byteOrderMark), "\n"+byteOrderMark, "\n")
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
