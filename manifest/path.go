package manifest

import (
	"strconv"
	"strings"
)

// path leads from an object to one of its fields.
type path []step

type step struct {
	key      string
	index    int  // -1 for a key
	freeForm bool // the key is the user's choice, as a label's is
}

func keyStep(key string) step  { return step{key: key, index: -1} }
func indexStep(index int) step { return step{index: index} }

// longestPath keeps a huge key from being copied into each of the many errors under it.
const longestPath = 1024

// String writes a path such as spec.containers[0].resources.limits["cpu"].
func (p path) String() string {
	var text strings.Builder
	for i, s := range p {
		switch {
		case text.Len()+len(s.key) > longestPath:
			return text.String() + "[…]"
		case s.index >= 0:
			text.WriteString("[" + strconv.Itoa(s.index) + "]")
		case s.freeForm || s.key == "" || strings.ContainsFunc(s.key, needsQuotes):
			text.WriteString("[" + strconv.Quote(s.key) + "]")
		case i > 0:
			text.WriteString("." + s.key)
		default:
			text.WriteString(s.key)
		}
	}
	return text.String()
}

func needsQuotes(r rune) bool {
	return r > 'z' || r != '-' && r != '_' && !isAlphanumeric(byte(r))
}

func isAlphanumeric(b byte) bool {
	return b >= '0' && b <= '9' || b >= 'a' && b <= 'z' || b >= 'A' && b <= 'Z'
}
