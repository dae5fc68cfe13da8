package console

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/landfall-dev/landfall/internal/engine/conceal"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/podlogs"
	"github.com/landfall-dev/landfall/internal/k8s/podoutput"
	"github.com/landfall-dev/landfall/manifest"
)

const (
	gzipInBase64 = "H4sI"
	longestLine  = 2000
)

// concealer keeps secrets out of what is shown. Package conceal has the rule for those whose values are known.
// This adds what must be hidden by its place alone.
type concealer struct {
	conceal.Concealer
	// blind is set if the user may not read the Secrets, so that their values cannot be recognised.
	blind bool
	// sources has the secrets of the object's namespace, and then those of its release's if that is another.
	sources []namespaceSecrets
}

// forPod returns the concealer for one pod's output. It is blind only if the pod uses a Secret whose values are unknown.
func (c concealer) forPod(pod *corev1.Pod) concealer {
	mayNotRead := c.blind
	c.blind = false
	for _, id := range podlogs.SecretsOf(pod) {
		seen := false
		for i, secrets := range c.sources {
			c.Concealer = c.With(secrets.OfSecret(id.Namespace, id.Name))
			seen = seen || i == 0 && secrets.HasSeen(id.Name)
		}
		c.blind = c.blind || mayNotRead || !seen && podlogs.Requires(pod, id)
	}
	return c
}

// object returns a copy of an object that is fit to show.
func (c concealer) object(object *unstructured.Unstructured) map[string]any {
	shown := c.Copies(manifest.RedactObject(object)).Object
	c.hideByPlace("", shown)
	// The message of every Event is withheld, because a changed field comes without the reason that says whose text it is.
	if c.blind && object.GetKind() == kinds.Event.Kind {
		withhold(shown, "message")
		withhold(shown, "note")
	}
	return shown
}

// field redacts one JSON value, as object would if some keys led to it in an object of the id's kind.
func (c concealer) field(id manifest.ID, keys []string, raw json.RawMessage) json.RawMessage {
	var value any
	if len(raw) == 0 || len(keys) == 0 || utiljson.Unmarshal(raw, &value) != nil {
		return nil
	}
	for _, key := range slices.Backward(keys[1:]) {
		value = map[string]any{key: value}
	}
	object := &unstructured.Unstructured{Object: map[string]any{keys[0]: value}}
	object.SetGroupVersionKind(id.GroupKind().WithVersion("v1"))
	value = c.object(object)
	for _, key := range keys {
		if fields, ok := value.(map[string]any); ok {
			value = fields[key]
		}
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it was JSON a moment ago
	return bytes.TrimSpace(text.Bytes())
}

func withhold(fields map[string]any, key string) {
	if fields[key] != nil {
		fields[key] = podoutput.Withheld
	}
}

// hideByPlace changes the value of a key in place.
func (c concealer) hideByPlace(key string, value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			c.hideByPlace(key, item)
		}
	case map[string]any:
		for key, inner := range value {
			if text, isText := inner.(string); isText && holdsWholeObjects(key, text) {
				value[key] = manifest.Redacted
			}
			c.hideByPlace(key, inner)
		}
		// In a container's state, the message is the container's own, or the runtime's, which can quote its environment.
		if c.blind && (key == "terminated" || key == "waiting") {
			withhold(value, "message")
		}
	}
}

// holdsWholeObjects recognises a copy of an earlier state, which can hold a value that no Secret has any more, and Helm's
// record in a ConfigMap, which holds the release's Secrets.
func holdsWholeObjects(key, text string) bool {
	isEarlierState := key == corev1.LastAppliedConfigAnnotation || key == "kapp.k14s.io/original"
	return isEarlierState || key == "release" && strings.HasPrefix(text, gzipInBase64)
}

// line redacts a text and then shortens it. The other order could leave half a value, which would not be recognised.
func (c concealer) line(text string) string { return shorten(c.Text(text)) }

func shorten(text string) string {
	text = strings.ToValidUTF8(text, "\uFFFD")
	if characters := []rune(text); len(characters) > longestLine {
		return string(characters[:longestLine]) + "…"
	}
	return text
}

func (c concealer) lines(texts []string) []string {
	var shown []string
	for _, text := range texts {
		shown = append(shown, c.line(text))
	}
	return shown
}
