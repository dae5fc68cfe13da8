package sops

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// commonplace matches the values that cannot be hidden, since every message is full of them.
var commonplace = regexp.MustCompile(`(?is)^\s*(.{0,2}|-?\d{3}|true|false|yes|off|null)\s*$`)

// secrets returns the values that were encrypted, but for those whose removal would only garble the output.
func (f *file) secrets() []string {
	var secrets []string
	names := map[string]bool{}
	for _, d := range f.documents {
		if d.root == nil {
			continue
		}
		// Where even the kind is encrypted, nobody has chosen what is secret.
		if d.encrypted[field(d.root, "kind")] && field(d.root, "apiVersion") != nil {
			addNames(names, d.root)
		}
		for node := range d.encrypted {
			secrets = append(secrets, formsOf(node)...)
		}
	}
	return slices.DeleteFunc(secrets, func(secret string) bool { return names[secret] || commonplace.MatchString(secret) })
}

// addNames adds what a verdict calls things by: an object's identity, and the names of its containers.
func addNames(names map[string]bool, object *yaml.Node) {
	metadata := field(object, "metadata")
	names[textOf(object, "apiVersion")], names[textOf(object, "kind")] = true, true
	names[textOf(metadata, "name")], names[textOf(metadata, "namespace")] = true, true
	addContainerNames(names, object)
	if items := field(object, "items"); items != nil && strings.HasSuffix(textOf(object, "kind"), "List") {
		for _, item := range items.Content {
			addNames(names, item)
		}
	}
}

func addContainerNames(names map[string]bool, node *yaml.Node) {
	for _, key := range []string{"containers", "initContainers"} {
		if containers := field(node, key); containers != nil {
			for _, container := range containers.Content {
				names[textOf(container, "name")] = true
			}
		}
	}
	for _, key := range []string{"spec", "jobTemplate", "template"} {
		if inner := field(node, key); inner != nil {
			addContainerNames(names, inner)
		}
	}
}

// formsOf returns a value as valid text, with the forms that a redactor would not think of.
func formsOf(node *yaml.Node) []string {
	if !utf8.ValidString(node.Value) {
		// Kustomize breaks base64 into lines of this length.
		const lineLength = 70
		var lines []string
		for line := range slices.Chunk([]byte(inBase64(node.Value)), lineLength) {
			lines = append(lines, string(line))
		}
		return []string{inBase64(node.Value), strings.Join(lines, "\n")}
	}
	// A chart gets a number as a float, and prints a large one with an exponent.
	if number, err := strconv.ParseFloat(node.Value, 64); err == nil && node.Tag != tagString {
		return []string{node.Value, fmt.Sprint(number)}
	}
	return []string{node.Value}
}

func inBase64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
