package manifest

import (
	"hash/maphash"
	"math/bits"
	"slices"
	"strings"
)

const (
	wordLength = 6  // a shorter pattern matches only as a whole word
	headLength = 32 // a longer pattern is found by this many of its first bytes
)

// textIndex finds any of a growing set of patterns in time that depends on the text, not on their number.
// An automaton would have to be rebuilt for each new pattern, and would hold them all in memory.
type textIndex struct {
	seed     maphash.Seed
	patterns map[uint64]struct{} // hashes
	// words has bit n set if there is a pattern of n bytes, for each n below wordLength.
	words uint64
	// starts is keyed by the hash of a pattern's first wordLength bytes. Bit n is set if a pattern of n bytes starts
	// with them, and bit headLength also stands for every longer one.
	starts map[uint64]uint64
	// heads is keyed by the hash of a pattern's first headLength bytes, and holds the lengths of the longer patterns.
	heads map[uint64][]int
}

func (x *textIndex) hash(text string) uint64 {
	return maphash.String(x.seed, text)
}

func (x *textIndex) has(text string) bool {
	_, ok := x.patterns[x.hash(text)]
	return ok
}

func (x *textIndex) add(pattern string) {
	if strings.TrimSpace(pattern) == "" {
		return
	}
	if x.patterns == nil {
		*x = textIndex{
			seed: maphash.MakeSeed(), patterns: map[uint64]struct{}{}, starts: map[uint64]uint64{}, heads: map[uint64][]int{},
		}
	}
	x.patterns[x.hash(pattern)] = struct{}{}
	if len(pattern) < wordLength {
		x.words |= 1 << len(pattern)
		return
	}
	x.starts[x.hash(pattern[:wordLength])] |= 1 << min(len(pattern), headLength)
	if len(pattern) > headLength {
		if head := x.hash(pattern[:headLength]); !slices.Contains(x.heads[head], len(pattern)) {
			x.heads[head] = append(x.heads[head], len(pattern))
		}
	}
}

// replace puts one marker in place of each run of matches. Matches may overlap, and all of each is removed.
func (x *textIndex) replace(text, marker string) string {
	if x.patterns == nil {
		return text
	}
	var out strings.Builder
	done := 0
	for _, match := range x.withFolded(x.find(text, marker, nil), text, marker, nil) {
		if match.start > done || out.Len() == 0 {
			out.WriteString(text[done:match.start])
			out.WriteString(marker)
		}
		done = max(done, match.end)
	}
	if done == 0 {
		return text
	}
	return out.String() + text[done:]
}

// span is a part of a text, by its offsets.
type span struct{ start, end int }

// find returns the runs of matches in order, but for those within a marker and those that ignore accepts. ignore may be nil.
func (x *textIndex) find(text, marker string, ignore func(string) bool) (matches []span) {
	markerEnd := 0
	for i := range len(text) {
		if strings.HasPrefix(text[i:], marker) {
			markerEnd = i + len(marker)
		}
		end := i + max(x.matchWord(text, i), x.matchLong(text[i:]))
		switch last := len(matches) - 1; {
		case end == i || end <= markerEnd || ignore != nil && ignore(text[i:end]):
		case last >= 0 && i <= matches[last].end:
			matches[last].end = max(matches[last].end, end)
		default:
			matches = append(matches, span{i, end})
		}
	}
	return matches
}

// matchWord returns the length of the longest short pattern that stands alone at text[i:], or 0.
func (x *textIndex) matchWord(text string, i int) int {
	afterEscape := i > 1 && text[i-2] == '\\' // as in "\n"
	if x.words == 0 || i > 0 && isAlphanumeric(text[i-1]) && !afterEscape {
		return 0
	}
	for n := min(wordLength-1, len(text)-i); n > 0; n-- {
		if x.words&(1<<n) != 0 && (i+n == len(text) || !isAlphanumeric(text[i+n])) && x.has(text[i:i+n]) {
			return n
		}
	}
	return 0
}

// matchLong returns the length of the longest other pattern that text starts with, or 0.
func (x *textIndex) matchLong(text string) int {
	if len(text) < wordLength {
		return 0
	}
	longest := 0
	for lengths := x.starts[x.hash(text[:wordLength])]; lengths != 0; lengths &= lengths - 1 {
		n := bits.TrailingZeros64(lengths)
		if n > len(text) {
			break
		}
		if x.has(text[:n]) {
			longest = n
		}
		if n == headLength {
			longest = max(longest, x.matchHead(text))
		}
	}
	return longest
}

func (x *textIndex) matchHead(text string) int {
	lengths, longest := x.heads[x.hash(text[:headLength])], 0
	for _, n := range lengths {
		if n > longest && n <= len(text) && x.has(text[:n]) {
			longest = n
		}
	}
	if longest > 0 || len(lengths) == 0 {
		return longest
	}
	// Messages get cut short. A token that starts like a long value is taken for the first part of it.
	end := strings.IndexAny(text, " \t\n\"'")
	if end < 0 {
		return len(text)
	}
	if end < headLength {
		return 0
	}
	return end
}
