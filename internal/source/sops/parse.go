package sops

import (
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/landfall-dev/landfall/internal/base/ciphertext"
)

type format int

const (
	formatYAML format = iota
	formatJSON
	formatDotenv
	formatBinary
)

const (
	tagString = "!!str"
	tagMerge  = "!!merge"
	mostDepth = 200
)

// file is an encrypted file of any format, as trees of YAML nodes. They are decrypted in place.
type file struct {
	format    format
	documents []*document
}

type document struct {
	// text is as in the file, after offset lines. The lines of the nodes count from its start.
	text   string
	offset int
	// root lacks the metadata. Both are nil if the document has no metadata.
	root, metadata *yaml.Node
	// encrypted holds the scalars that were.
	encrypted map[*yaml.Node]bool
}

var (
	iniSection = regexp.MustCompile(`(?m)^\[sops\]$`)
	blankLines = regexp.MustCompile(`(?m)^\s*(#.*|\.\.\.)?$`)
)

// parseDocuments cuts the text as the readers of manifests and values do.
func parseDocuments(text string) (*file, error) {
	f := &file{}
	offset, isEncrypted := 0, false
	for rest := strings.TrimPrefix(text, "---"); rest != ""; {
		d := &document{text: rest, offset: offset}
		rest = ""
		if end := strings.Index(d.text, "\n---"); end >= 0 {
			d.text, rest = d.text[:end+1], d.text[end+len("\n---"):]
		}
		if err := d.parse(); err != nil {
			return nil, err
		}
		f.documents = append(f.documents, d)
		offset += strings.Count(d.text, "\n")
		isEncrypted = isEncrypted || d.root != nil
	}
	if !isEncrypted {
		return nil, nil
	}
	if len(f.documents) == 1 && json.Valid([]byte(f.documents[0].text)) {
		f.format = formatJSON
	}
	return f, nil
}

func (d *document) isBlank() bool {
	return strings.TrimSpace(blankLines.ReplaceAllString(d.text, "")) == ""
}

// parse leaves a document alone unless it is encrypted. The parser's words are dropped, since they can quote the text.
func (d *document) parse() error {
	if !ciphertext.IsMentioned(d.text) {
		return nil
	}
	root := parseTree(d.text)
	if root == nil && ciphertext.IsFile(d.text) {
		return errorAt(d.offset+1, "it is encrypted with SOPS, and cannot be parsed; it may hold a merge conflict")
	}
	if kind := field(root, "kind"); root == nil || kind != nil && kind.Value == ciphertext.OperatorKind {
		return nil
	}
	metadata := field(root, "sops")
	if field(metadata, "mac") == nil {
		if stray := firstCiphertext(root); stray != nil {
			return errorAt(d.offset+stray.Line, "%s", withoutMetadata)
		}
		return nil
	}
	at := slices.Index(root.Content, metadata)
	root.Content = slices.Delete(root.Content, at-1, at+1)
	d.root, d.metadata = root, metadata
	return nil
}

const withoutMetadata = "this value is encrypted with SOPS, but the metadata that is needed to decrypt it is missing"

func firstCiphertext(node *yaml.Node) *yaml.Node {
	if _, is := ciphertext.Parse(node.Value); is {
		return node
	}
	if kind := field(node, "kind"); kind != nil && kind.Value == ciphertext.OperatorKind {
		return nil
	}
	for _, child := range node.Content {
		if found := firstCiphertext(child); found != nil {
			return found
		}
	}
	return nil
}

// field returns nil unless the node is a map with the key.
func field(node *yaml.Node, key string) *yaml.Node {
	for i := 0; node != nil && node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		if node.Content[i].Value == key {
			return node.Content[i+1]
		}
	}
	return nil
}

// parseTree returns nil unless the text is one document.
func parseTree(text string) *yaml.Node {
	if json.Valid([]byte(text)) {
		return parseJSON(text)
	}
	var tree, surplus yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	if decoder.Decode(&tree) != nil || !errors.Is(decoder.Decode(&surplus), io.EOF) {
		return nil
	}
	return tree.Content[0]
}

// parseJSON takes valid JSON. The parser of YAML would refuse some of that, such as a surrogate pair.
func parseJSON(text string) *yaml.Node {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	open := []*yaml.Node{{}}
	for line, read := 1, 0; ; {
		token, err := decoder.Token()
		if err != nil {
			return open[0].Content[0]
		}
		end := int(decoder.InputOffset())
		line += strings.Count(text[read:end], "\n")
		node := &yaml.Node{Kind: yaml.ScalarNode, Line: line, Value: strings.TrimLeft(text[read:end], " \t\n\r,:")}
		read = end
		switch token {
		case json.Delim('}'), json.Delim(']'):
			open = open[:len(open)-1]
			continue
		case json.Delim('{'):
			node.Kind, node.Value = yaml.MappingNode, ""
		case json.Delim('['):
			node.Kind, node.Value = yaml.SequenceNode, ""
		}
		if value, isString := token.(string); isString {
			node.Tag, node.Value = tagString, value
		}
		parent := open[len(open)-1]
		parent.Content = append(parent.Content, node)
		if node.Kind != yaml.ScalarNode {
			open = append(open, node)
		}
	}
}

func stringNode(value string, line int) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: tagString, Value: value, Line: line}
}
