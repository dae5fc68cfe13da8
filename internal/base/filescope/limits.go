package filescope

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/landfall-dev/landfall/internal/base/valuecount"
)

// The limits of one confined scope, which docs/input.md states.
const (
	// MostBytes bounds all that is read or unpacked.
	MostBytes = 32 << 20
	// entryBytes is what a file counts for on top of its content, so that the number of files is bounded too.
	entryBytes = 256
	// mostWeight bounds the YAML that is parsed, with its aliases expanded. Each value weighs valueBytes and its text.
	mostWeight = 64 << 20
	valueBytes = 64
)

var (
	errSize     = fmt.Errorf("the release's input is larger than a sync's limit of %d MiB", MostBytes>>20)
	errWeight   = fmt.Errorf("the release's YAML expands to more than a sync's limit of %d MiB", mostWeight>>20)
	errUnparsed = errors.New("it is not valid YAML")
)

// Count holds a confined scope to its limit on size. [Scope.Open] calls it, and so must whoever unpacks an archive.
func (s *Scope) Count(size int64) error {
	if s.root == nil {
		return nil
	}
	if s.bytes.Add(min(size, MostBytes)+entryBytes) > MostBytes {
		return errSize
	}
	return s.makeRoom(0)
}

// Weigh holds a confined scope to its limit on YAML and JSON. Call it before the text is parsed.
func (s *Scope) Weigh(text string) error {
	if err := s.WeighStrictly(text); err != errUnparsed {
		return err
	}
	return nil
}

// WeighStrictly is Weigh for text that goes to another parser than ours, which might expand what ours cannot read.
func (s *Scope) WeighStrictly(text string) (err error) {
	if s.root == nil {
		return nil
	}
	weight := int64(len(text) + valueBytes*valuecount.YAML(text))
	if s.weight.Load()+weight <= mostWeight && strings.Contains(text, "&") && strings.Contains(text, "*") {
		if err := s.makeRoom(weight); err != nil {
			return err
		}
		var added int64
		added, err = weightOfAliases(text)
		weight += added
	}
	if s.weight.Add(weight) > mostWeight {
		return errWeight
	}
	return cmp.Or(s.makeRoom(0), err)
}

// weightOfAliases parses each document by itself, as the readers do, so that a broken one cannot hide those after it.
func weightOfAliases(text string) (total int64, failure error) {
	for document := range strings.SplitSeq(text, "\n---") {
		for decoder := yaml.NewDecoder(strings.NewReader(document)); total <= mostWeight; {
			var root yaml.Node
			if err := decoder.Decode(&root); err != nil {
				if err != io.EOF {
					failure = errUnparsed
				}
				break
			}
			_, added := expand(&root, map[*yaml.Node]int64{})
			total += added
		}
	}
	return total, failure
}

// expand returns a node's weight, and how much of that its aliases add. Neither grows far beyond the limit.
func expand(node *yaml.Node, anchors map[*yaml.Node]int64) (whole, added int64) {
	if node.Kind == yaml.AliasNode {
		return anchors[node.Alias], anchors[node.Alias]
	}
	whole = int64(valueBytes + len(node.Value))
	for _, child := range node.Content {
		childWhole, childAdded := expand(child, anchors)
		whole, added = min(whole+childWhole, mostWeight+1), min(added+childAdded, mostWeight+1)
	}
	if node.Anchor != "" {
		anchors[node] = whole
	}
	return whole, added
}
