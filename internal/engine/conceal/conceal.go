// Package conceal holds the one rule by which status and the console keep secrets out of what they show.
//
//  1. A namespace's secrets are the values of its Secrets, and those in every kept revision of its releases: the values
//     of their Secrets, a chart's values that look like credentials, and what was decrypted.
//  2. They are hidden in everything of that namespace. A value of under six bytes, such as "1" or "app", is hidden only
//     in its own release and in the pods that use its Secret. Elsewhere the same word is a coincidence, and to hide it
//     would tell what the Secret holds.
//  3. Keys and counts are never hidden. Neither is a short value or a plain name in a field that names something, such
//     as an image or a label, unless the release had it encrypted.
//
// [Secrets] gathers the values, and a [Concealer] hides them.
package conceal

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/objectdiff"
	"github.com/landfall-dev/landfall/manifest"
)

const shortestDistinctive = 6

var (
	// Each line of a file in a Secret counts as a value. One such as "replicas: 1" or "kind: Config" also stands in
	// any manifest. What follows its key is a value by itself, and is judged as one.
	commonLine = regexp.MustCompile(`^(- )?[a-zA-Z]{1,20}:( \S{1,5}| [a-zA-Z]{1,12})?$`)
	plainName  = regexp.MustCompile(`^[A-Z]?[a-z./-]{1,20}$`)

	namingField = regexp.MustCompile(`^(name|namespace|kind|apiVersion|apiGroup|image|imageID)$|[a-z]Name$`)
	namingMap   = regexp.MustCompile(`^(labels|matchLabels|matchExpressions|selector|nodeSelector|resources)$|[a-z]Ref$`)
	// Below these, the keys are the user's own, and so say nothing of their values.
	freeFormMaps = []string{"data", "binaryData", "stringData", "annotations"}
)

// Concealer hides secrets in what belongs to one release or object. Its zero value hides nothing.
type Concealer struct {
	// Nearby knows all the secrets of the namespace.
	Nearby []*manifest.Redactor
	// Own knows those of the release, and of the Secrets that the pod uses.
	Own []*manifest.Redactor
	// Decrypted knows what the release had encrypted.
	Decrypted []*manifest.Redactor
}

// With returns a concealer that hides what either does.
func (c Concealer) With(other Concealer) Concealer {
	return Concealer{slices.Concat(c.Nearby, other.Nearby), slices.Concat(c.Own, other.Own), slices.Concat(c.Decrypted, other.Decrypted)}
}

func isCommon(value string) bool {
	value = strings.TrimSpace(value)
	return len(value) < shortestDistinctive || commonLine.MatchString(value)
}

func isName(value string) bool { return isCommon(value) || plainName.MatchString(value) }

// Text hides the secrets in free text, such as a log line, an event or a ConfigMap's value.
func (c Concealer) Text(text string) string { return c.replace(text, isCommon, nil) }

// Message is Text for a problem's message, which is mostly made of the names of containers and images.
func (c Concealer) Message(text string) string { return c.replace(text, isName, nil) }

func (c Concealer) name(text string) string { return c.replace(text, isName, isName) }

// replace asks all the redactors about the same text. If they took turns, one could take a word out of another's
// longer value, whose rest would then be shown.
func (c Concealer) replace(text string, ignoreNearby, ignoreOwn func(string) bool) string {
	var parts [][2]int
	find := func(redactors []*manifest.Redactor, ignore func(string) bool) {
		for _, redactor := range redactors {
			parts = append(parts, redactor.Find(text, ignore)...)
		}
	}
	find(c.Nearby, ignoreNearby)
	find(c.Own, ignoreOwn)
	find(c.Decrypted, nil)
	if len(parts) == 0 {
		return text
	}
	slices.SortFunc(parts, func(a, b [2]int) int { return cmp.Compare(a[0], b[0]) })
	var shown strings.Builder
	done := 0
	for i, part := range parts {
		if i == 0 || part[0] > done {
			shown.WriteString(text[done:part[0]] + manifest.Redacted)
		}
		done = max(done, part[1])
	}
	return shown.String() + text[done:]
}

// at returns the function that hides secrets in the field which some keys lead to.
func (c Concealer) at(keys []string) func(string) string {
	isFreeForm := slices.ContainsFunc(keys, func(key string) bool { return slices.Contains(freeFormMaps, key) })
	if len(keys) > 0 && !isFreeForm && (namingField.MatchString(keys[len(keys)-1]) || slices.ContainsFunc(keys, namingMap.MatchString)) {
		return c.name
	}
	return c.Text
}

// Value returns a copy of a JSON value without its secrets. The keys lead to it from the top of its object.
func (c Concealer) Value(keys []string, value any) any {
	switch value := value.(type) {
	case map[string]any:
		fields := make(map[string]any, len(value))
		for key, inner := range value {
			fields[key] = c.Value(append(slices.Clip(keys), key), inner)
		}
		return fields
	case []any:
		items := make([]any, len(value))
		for i, inner := range value {
			items[i] = c.Value(keys, inner)
		}
		return items
	}
	return objectdiff.Concealed(c.at(keys), value)
}

// Copies returns an object without the copies of secrets in it, or nil for nil. A Secret's own data is left for
// [manifest.RedactObject], so that a diff can still tell which keys differ. The identity stays too: it is in every list and URL.
func (c Concealer) Copies(object *unstructured.Unstructured) *unstructured.Unstructured {
	if object == nil {
		return nil
	}
	id := manifest.IDOf(object)
	shown := &unstructured.Unstructured{Object: make(map[string]any, len(object.Object))}
	for key, value := range object.Object {
		if key != "apiVersion" && key != "kind" && (key != "data" || id.GroupKind() != kinds.Secret) {
			value = c.Value([]string{key}, value)
		}
		shown.Object[key] = value
	}
	shown.SetNamespace(id.Namespace)
	shown.SetName(id.Name)
	return shown
}
