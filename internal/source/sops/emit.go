package sops

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/landfall-dev/landfall/internal/base/textfile"
)

// onOwnLines writes the documents in YAML's flow style. There a line can be broken anywhere, so every key can stay on
// its line whatever its value has become, and an error points into the encrypted file.
func (f *file) onOwnLines() string {
	var out strings.Builder
	for i, d := range f.documents {
		if i > 0 {
			out.WriteString("---")
		}
		if d.root == nil {
			out.WriteString(d.text)
			continue
		}
		w := lineWriter{Builder: &out, line: 1}
		out.WriteString(" ")
		w.write(d.root)
		w.moveTo(1 + strings.Count(d.text, "\n"))
	}
	return out.String()
}

type lineWriter struct {
	*strings.Builder
	line int
}

func (w *lineWriter) moveTo(line int) {
	for ; w.line < line; w.line++ {
		w.WriteString("\n")
	}
}

func (w *lineWriter) write(node *yaml.Node) {
	w.moveTo(node.Line)
	switch {
	case node.Kind == yaml.MappingNode:
		w.WriteString("{")
		for i := 0; i < len(node.Content); i += 2 {
			if i > 0 {
				w.WriteString(", ")
			}
			key := node.Content[i]
			w.moveTo(key.Line)
			if key.Tag == tagMerge {
				w.WriteString("<<: ")
			} else {
				w.WriteString(quoted(key.Value) + ": ")
			}
			w.write(node.Content[i+1])
		}
		w.WriteString("}")
	case node.Kind == yaml.SequenceNode:
		w.WriteString("[")
		for i, item := range node.Content {
			if i > 0 {
				w.WriteString(", ")
			}
			w.write(item)
		}
		w.WriteString("]")
	case node.Tag == tagString && !utf8.ValidString(node.Value):
		w.WriteString("!!binary " + quoted(inBase64(node.Value)))
	case node.Tag == tagString:
		w.WriteString(quoted(node.Value))
	default:
		w.WriteString(node.Value)
	}
}

// quoted is a string that means the same in JSON and in YAML, which allows fewer characters and has more line breaks.
func quoted(text string) string {
	out := []byte{'"'}
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			out = append(out, '\\', byte(r))
		case r <= 0xFFFF && (!unicode.IsPrint(r) || string(r) == textfile.LostCharacter):
			out = fmt.Appendf(out, `\u%04x`, r)
		default:
			out = utf8.AppendRune(out, r)
		}
	}
	return string(append(out, '"'))
}

// content is what "sops decrypt" prints, without the comments.
func (f *file) content() (string, error) {
	root := f.documents[0].root
	var out bytes.Buffer
	switch f.format {
	case formatBinary:
		return root.Content[1].Value, nil
	case formatDotenv:
		for i := 0; i < len(root.Content); i += 2 {
			out.WriteString(root.Content[i].Value + "=" + strings.ReplaceAll(root.Content[i+1].Value, "\n", `\n`) + "\n")
		}
	case formatJSON:
		if json.Indent(&out, []byte(strings.TrimSpace(f.onOwnLines())+"\n"), "", "\t") != nil {
			return "", errors.New("it is encrypted with SOPS, and holds a value that JSON cannot express")
		}
	case formatYAML:
		for _, d := range f.documents {
			if d.root == nil {
				continue
			}
			if out.Len() > 0 {
				out.WriteString("---\n")
			}
			text, err := yaml.Marshal(inBlockStyle(d.root))
			if err != nil {
				return "", errors.New("it is encrypted with SOPS, and holds a value that YAML cannot express")
			}
			out.Write(text)
		}
	}
	return out.String(), nil
}

func inBlockStyle(node *yaml.Node) *yaml.Node {
	bare := &yaml.Node{Kind: node.Kind, Value: node.Value}
	// Encode quotes the words, such as "on", that older parsers take for booleans. It can lose white space at a block's start.
	if node.Tag == tagString && (bare.Encode(node.Value) != nil || bare.Value != node.Value) && utf8.ValidString(node.Value) {
		bare = &yaml.Node{Kind: node.Kind, Value: node.Value, Style: yaml.DoubleQuotedStyle}
	}
	for _, child := range node.Content {
		bare.Content = append(bare.Content, inBlockStyle(child))
	}
	return bare
}
