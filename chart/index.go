package chart

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/landfall-dev/landfall/internal/base/filescope"
	"github.com/landfall-dev/landfall/internal/source/chartfiles"
)

const (
	maxIndexBytes = 256 << 20
	// maxParsedBytes bounds what goes through the YAML parser, which needs many times as much memory.
	maxParsedBytes = 32 << 20
	// An index with more charts is left to the parser, and so to its limit.
	maxIndexCharts = 500_000
)

var errNotAnIndex = badSource("its index.yaml is not the index of a chart repository")

// indexEntry is one version of a chart in a repository's index.
type indexEntry struct {
	Version string   `json:"version" yaml:"version"`
	Digest  string   `json:"digest" yaml:"digest"`
	URLs    []string `json:"urls" yaml:"urls"`
}

// chooseEntry returns the entry for a chart's version or range. It has a URL.
func chooseEntry(scope *filescope.Scope, index []byte, name, version string) (indexEntry, error) {
	charts, err := readIndex(scope, chartfiles.WithoutMark(index), name)
	if err != nil {
		return indexEntry{}, err
	}
	entries, listed := charts[name]
	if !listed {
		return indexEntry{}, badSource("it has no chart %q%s", name, didYouMean(name, slices.Sorted(maps.Keys(charts))))
	}
	entries = slices.DeleteFunc(entries, func(entry indexEntry) bool { return len(entry.URLs) == 0 })
	var versions []string
	for _, entry := range entries {
		versions = append(versions, entry.Version)
	}
	chosen, err := chooseVersion(versions, version)
	if err != nil {
		return indexEntry{}, err
	}
	return entries[slices.Index(versions, chosen)], nil
}

// readIndex returns the entries of the named chart, and at least the names of the others.
func readIndex(scope *filescope.Scope, index []byte, name string) (map[string][]indexEntry, error) {
	var whole struct {
		Entries map[string][]indexEntry `json:"entries" yaml:"entries"`
	}
	if bytes.HasPrefix(bytes.TrimSpace(index), []byte("{")) {
		if err := weigh(scope, index); err != nil {
			return nil, err
		}
		if json.Unmarshal(index, &whole) == nil && whole.Entries != nil {
			return whole.Entries, nil
		}
	}
	names, block := cutIndex(index, name)
	charts := map[string][]indexEntry{}
	for _, other := range names {
		charts[other] = nil
	}
	if len(block) > maxParsedBytes {
		return nil, tooLarge(maxParsedBytes)
	}
	if err := weigh(scope, block); err != nil {
		return nil, err
	}
	if len(names) > 0 && (block == nil || yaml.Unmarshal(block, &charts) == nil) {
		return charts, nil
	}
	if len(index) > maxParsedBytes {
		return nil, tooLarge(maxParsedBytes)
	}
	if err := weigh(scope, index); err != nil {
		return nil, err
	}
	whole.Entries = nil
	err := yaml.Unmarshal(index, &whole)
	if err != nil || whole.Entries == nil {
		return nil, errNotAnIndex
	}
	return whole.Entries, nil
}

func weigh(scope *filescope.Scope, text []byte) error {
	if !scope.IsConfined() {
		return nil // The text is large, and would be copied.
	}
	return asSourceError(scope.Weigh(string(text)))
}

// cutIndex finds the charts' names and the lines of one chart by their indentation, since parsing all of a large index takes
// seconds. It returns no names if the index is not laid out as repositories write it.
func cutIndex(index []byte, name string) (names []string, block []byte) {
	inEntries, inBlock, keyIndent := false, false, 0
	for line := range bytes.Lines(index) {
		text := bytes.TrimLeft(line, " ")
		indent := len(line) - len(text)
		text = bytes.TrimRight(text, " \r\n")
		switch {
		case len(text) == 0 || text[0] == '#':
		case !inEntries:
			inEntries = indent == 0 && string(text) == "entries:"
		case indent == 0 && 'a' <= text[0] && text[0] <= 'z':
			return names, block
		case indent == 0:
			// Only the index's next key surely ends the entries. YAML has more line breaks than a line feed, and one may stand here.
			return nil, nil
		case keyIndent == 0 || indent <= keyIndent && text[0] != '-':
			key, isKey := strings.CutSuffix(string(text), ":")
			if !isKey || indent < keyIndent || strings.ContainsAny(key, " \t\"'&*!{[<") || len(names) == maxIndexCharts {
				return nil, nil
			}
			names, keyIndent, inBlock = append(names, key), indent, key == name
		}
		if inBlock {
			block = append(block, line...)
		}
	}
	return names, block
}
