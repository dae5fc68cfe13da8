package manifest

import (
	"encoding/json"
	"iter"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
)

// document is the text of one YAML or JSON document. Objects keep it only to place an error.
type document struct {
	file    string
	offset  int // lines of the file before the text
	text    string
	isJSON  bool
	damaged bool // see textfile.Decode

	// locating guards the rest.
	locating sync.Mutex
	root     *yaml.Node
	keys     keyIndex
}

// tree returns the syntax tree, and keeps it for the next error in the same document.
func (d *document) tree() (*yaml.Node, keyIndex) {
	if d.keys == nil {
		d.keys = keyIndex{}
		if d.root == nil {
			d.root, _ = d.parse() // The document has parsed before, or it would have no objects.
		}
	}
	return d.root, d.keys
}

const (
	nodeBytes = 200
	// No path and no message needs a value longer than this.
	longestKeptValue = 1024
)

// shrink keeps whichever is smaller: the text, as for most documents, or the tree without its long values,
// as for a ConfigMap that holds a large file.
func (d *document) shrink(root *yaml.Node) {
	if dropLongValues(root) < len(d.text) {
		d.root, d.text = root, ""
	} else {
		d.text = strings.Clone(d.text) // as a slice, it would keep the whole file in memory
	}
}

// dropLongValues returns about how many bytes the tree takes afterwards.
func dropLongValues(node *yaml.Node) int {
	node.HeadComment, node.LineComment, node.FootComment = "", "", ""
	if len(node.Value) > longestKeptValue {
		node.Value = ""
	}
	size := nodeBytes + len(node.Value)
	for _, child := range node.Content {
		size += dropLongValues(child)
	}
	return size
}

func (d *document) parse() (*yaml.Node, *Error) {
	switch {
	case len(d.text) > maxDocumentBytes:
		return nil, d.errorAt(1, errDocumentSize.Error())
	case hasTooManyValues(d.text):
		return nil, d.errorAt(1, errValueCount.Error())
	case d.isJSON:
		return d.parseJSON()
	}
	return d.parseYAML()
}

func (d *document) errorAt(line int, message string) *Error {
	return &Error{File: d.file, Line: d.offset + line, Message: message}
}

// splitDocuments cuts text at every "---" in column 0, and skips empty documents. What follows the dashes on
// their line belongs to the next document, as in Helm.
func splitDocuments(text string) iter.Seq[*document] {
	return func(yield func(*document) bool) {
		rest, offset := strings.TrimPrefix(text, "---"), 0
		for rest != "" {
			chunk := rest
			if end := strings.Index(rest, "\n---"); end >= 0 {
				chunk, rest = rest[:end+1], rest[end+len("\n---"):]
			} else {
				rest = ""
			}
			if !splitChunk(chunk, offset, yield) {
				return
			}
			offset += strings.Count(chunk, "\n")
		}
	}
}

// splitChunk yields the JSON objects that a chunk starts with, and then the rest of it as YAML.
// So flow-style YAML, which starts like JSON, is read as YAML.
func splitChunk(chunk string, offset int, yield func(*document) bool) bool {
	for strings.HasPrefix(strings.TrimLeft(chunk, " \t\n"), "{") {
		decoder := json.NewDecoder(strings.NewReader(chunk))
		if decoder.Decode(&struct{}{}) != nil {
			break
		}
		text := chunk[:decoder.InputOffset()]
		if !yield(&document{offset: offset, text: text, isJSON: true}) {
			return false
		}
		chunk, offset = chunk[len(text):], offset+strings.Count(text, "\n")
	}
	return isBlank(chunk) || yield(&document{offset: offset, text: chunk})
}

func isBlank(chunk string) bool {
	for line := range strings.Lines(chunk) {
		line = strings.TrimSpace(line)
		if line != "" && line != "..." && line[0] != '#' && !strings.HasPrefix(line, "%YAML ") {
			return false
		}
		if strings.ContainsAny(line, "\u0085\u2028\u2029") {
			return false // YAML 1.1 ends a comment at these too
		}
	}
	return true
}
