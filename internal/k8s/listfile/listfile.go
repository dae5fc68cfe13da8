// Package listfile reads a YAML or JSON file that holds one list of flat maps, such as health rules or checks.
package listfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/landfall-dev/landfall/internal/base/textfile"
	"github.com/landfall-dev/landfall/manifest"
)

const maxBytes = 1 << 20

// Form describes one kind of file.
type Form struct {
	// Title says what the file holds, and Noun what one item is. The list's key is the Noun's plural.
	Title, Noun string
	// Keys are those that an item may have. Needs names the ones that it must have, for errors.
	Keys  []string
	Needs string
	// Most bounds the number of items.
	Most int
}

func (f Form) key() string { return f.Noun + "s" }

func (f Form) advice() string {
	return fmt.Sprintf(`write "%s:" and a list of %[1]s, each with %s`, f.key(), f.Needs)
}

// reader collects all of a file's errors.
type reader struct {
	name    string
	form    Form
	damaged bool
	// source holds the file's lines.
	source [][]rune
	// count and size are of the items and their text so far, counting what aliases expand to.
	count, size int
	errs        manifest.Errors
}

// Read calls each for every item in the file. Its error is a [manifest.Errors], with those that each has reported.
func Read(name string, data []byte, form Form, each func(*Item)) error {
	if len(data) > maxBytes {
		return manifest.Errors{{File: name, Message: "the file is larger than the limit of 1 MiB"}}
	}
	text, damaged, err := textfile.Decode(string(data))
	if err != nil {
		return manifest.Errors{{File: name, Message: err.Error()}}
	}
	r := &reader{name: name, form: form, damaged: damaged}
	text = jsonAsYAML(text)
	for line := range strings.Lines(text) {
		r.source = append(r.source, []rune(line))
	}
	for decoder := yaml.NewDecoder(strings.NewReader(text)); !r.isFull(); {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return append(r.errs, advisedSyntaxError(name, text, err))
		}
		r.readDocument(document.Content[0], each)
	}
	switch {
	case r.isFull():
		return manifest.Errors{{File: name, Message: fmt.Sprintf("the file has more than %d %s, or 1 MiB of them", form.Most, form.key())}}
	case len(r.errs) > 0:
		return r.errs
	case r.count == 0:
		return manifest.Errors{{File: name, Message: fmt.Sprintf("the file has no %s; %s", form.key(), form.advice())}}
	}
	return nil
}

func (r *reader) isFull() bool { return r.count > r.form.Most || r.size > maxBytes }

func (r *reader) fail(node *yaml.Node, format string, args ...any) {
	if len(r.errs) <= manifest.MaxListed {
		r.errs = append(r.errs, &manifest.Error{File: r.name, Line: node.Line, Message: fmt.Sprintf(format, args...)})
	}
}

func (r *reader) readDocument(root *yaml.Node, each func(*Item)) {
	if isNull(root) {
		return
	}
	if root.Kind != yaml.MappingNode || slices.ContainsFunc(root.Content, func(key *yaml.Node) bool { return key.Value == "kind" }) {
		r.fail(root, "this is not a file of %s; %s", r.form.Title, r.form.advice())
		return
	}
	list := r.fields(root, []string{r.form.key()})[r.form.key()]
	switch {
	case isNull(list):
	case list.Kind != yaml.SequenceNode:
		r.fail(list, `%s must be a list: start each %s with "- %s:"`, r.form.key(), r.form.Noun, r.form.Keys[0])
	default:
		for _, node := range list.Content {
			r.count++
			if !r.isFull() {
				r.readItem(resolve(node), each)
			}
		}
	}
}

func (r *reader) readItem(node *yaml.Node, each func(*Item)) {
	if node.Kind != yaml.MappingNode {
		advice := strings.TrimSuffix("; "+PastingAdvice(node.Value), "; ")
		r.fail(node, "a %s must be a map with %s%s", r.form.Noun, r.form.Needs, advice)
		return
	}
	item := &Item{reader: r, node: node, errorsBefore: len(r.errs)}
	item.fields = r.fields(node, r.form.Keys)
	each(item)
}

// Item is one map of the list.
type Item struct {
	reader       *reader
	node         *yaml.Node
	fields       map[string]*yaml.Node
	errorsBefore int
}

// Text returns a key's value as it was written. It is empty if the key is absent, or after an error.
func (i *Item) Text(key string) string {
	text := i.reader.text(i.fields[key], key)
	i.reader.size += len(text)
	return text
}

// Has reports whether the item has a key, even without a value.
func (i *Item) Has(key string) bool { return i.fields[key] != nil }

// IsBlank reports whether a key is absent or has no value.
func (i *Item) IsBlank(key string) bool { return isBlank(i.fields[key]) }

// Line is that of a key's value, or of the item if it lacks the key.
func (i *Item) Line(key string) int { return cmp.Or(i.fields[key], i.node).Line }

// Fail reports an error at the [Item.Line] of a key.
func (i *Item) Fail(key, format string, args ...any) {
	i.reader.fail(cmp.Or(i.fields[key], i.node), format, args...)
}

// HasFailed reports whether the item has an error already. A key that is missing is then probably the misspelt one.
func (i *Item) HasFailed() bool { return len(i.reader.errs) > i.errorsBefore }
