package console

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/internal/agent/access"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/k8s/helmvalues"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/podlogs"
	"github.com/landfall-dev/landfall/internal/k8s/podoutput"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

const (
	// withoutRecords skips release records. They are far larger than a namespace's other Secrets, and no page shows them.
	withoutRecords = "type!=helm.sh/release.v1,type!=landfall.dev/release"
	gzipInBase64   = "H4sI"
	longestLine    = 2000
)

// concealer keeps the values of one namespace's Secrets out of what is shown.
type concealer struct {
	*manifest.Redactor
	// blind is set if the user may not read the Secrets, so that their values cannot be recognised.
	blind bool
	// known holds the names of the Secrets that have been seen. It is nil if they may not be read.
	known *sync.Map
	// credentials knows those among the values of the release's chart. It is nil outside a release.
	credentials *manifest.Redactor
	// decrypted know the values that were encrypted in the inputs of releases.
	decrypted []*manifest.Redactor
}

// Text returns a text without the values that the concealer knows.
func (c concealer) Text(text string) string {
	text = c.Redactor.Text(text)
	if c.credentials != nil {
		text = c.credentials.Text(text)
	}
	for _, redactor := range c.decrypted {
		text = redactor.Text(text)
	}
	return text
}

// credentialsOf returns a redactor for the values of a release's chart that look like credentials, or nil. A chart may
// render them outside a Secret.
func (v *visit) credentialsOf(g *graph.Graph) (*manifest.Redactor, error) {
	if g.Chart.Name == "" {
		return nil, nil
	}
	return readRecords(v, g, "credentials", func(ctx context.Context, caller *access.Caller) (*manifest.Redactor, error) {
		var redactor manifest.Redactor
		numbers := []int{g.Number}
		if g.LastFailure != nil && g.LastFailure.Number != g.Number {
			numbers = append(numbers, g.LastFailure.Number)
		}
		for _, number := range numbers {
			stored, err := graph.Read(ctx, caller.Cluster, g.Ref(), graph.ReadOptions{Revision: number, ShowSecrets: true})
			if err != nil {
				return nil, fmt.Errorf("read the values that must be hidden: %w", err)
			}
			redactor.Add(helmvalues.Credentials(stored.Values))
		}
		return &redactor, nil
	})
}

// forPod returns the concealer for one pod's output. It is blind only if the pod uses a Secret whose values are unknown.
func (c concealer) forPod(pod *corev1.Pod) concealer {
	c.blind = slices.ContainsFunc(podlogs.SecretsOf(pod), func(id manifest.ID) bool {
		if c.known == nil {
			return true
		}
		_, seen := c.known.Load(id.Name)
		return !seen && podlogs.Requires(pod, id)
	})
	return c
}

func (v *visit) concealerFor(namespace string) (concealer, error) {
	if namespace == "" {
		return concealer{Redactor: &manifest.Redactor{}}, nil
	}
	hide, err := observe(v, "secrets "+namespace, learnSecrets(namespace))
	if errors.Is(err, kube.ErrForbidden) {
		return concealer{Redactor: &manifest.Redactor{}, blind: true}, nil
	} else if err != nil {
		return concealer{}, fmt.Errorf("read the Secrets whose values must be hidden: %w", err)
	}
	return v.withDecrypted(hide, namespace)
}

// withDecrypted adds what the records in a namespace say was decrypted. It may stand in any object, and in old ones too.
func (v *visit) withDecrypted(hide concealer, namespace string) (concealer, error) {
	learn := func(ctx context.Context, caller *access.Caller, publish func(*manifest.Redactor)) error {
		var redactor manifest.Redactor
		return record.WatchDecrypted(ctx, caller.Cluster, namespace, func(values []string) {
			redactor.Add(helmvalues.Decrypted(values))
			publish(&redactor)
		})
	}
	redactor, err := observe(v, "decrypted "+namespace, learn)
	if errors.Is(err, kube.ErrForbidden) {
		return hide, nil
	} else if err != nil {
		return concealer{}, fmt.Errorf("read the values that must be hidden: %w", err)
	}
	hide.decrypted = append(slices.Clip(hide.decrypted), redactor)
	return hide, nil
}

// learnSecrets watches a namespace's Secrets and collects their values. It keeps old values too, since a pod goes on
// printing the one that it started with.
func learnSecrets(namespace string) source[concealer] {
	return func(ctx context.Context, caller *access.Caller, publish func(concealer)) error {
		secrets, err := caller.Cluster.Resource(ctx, kinds.Secret.WithVersion("v1"))
		if err != nil {
			return err
		}
		hide := concealer{Redactor: &manifest.Redactor{}, known: &sync.Map{}}
		listed := false
		options := kube.WatchOptions{Namespace: namespace, Selector: kube.Selector{Fields: withoutRecords}}
		return secrets.Watch(ctx, options, func(event kube.WatchEvent) error {
			switch event.Type {
			case kube.Listed, kube.Added, kube.Modified:
				var secret unstructured.Unstructured
				if err := secret.UnmarshalJSON(event.Object); err != nil {
					return errors.New("a Secret cannot be decoded") // the decoder's error quotes it
				}
				if secret.Object["type"] == string(corev1.SecretTypeServiceAccountToken) {
					unstructured.RemoveNestedField(secret.Object, "data", corev1.ServiceAccountNamespaceKey)
				}
				hide.Add(&secret)
				hide.known.Store(secret.GetName(), true)
			case kube.ListEnded:
				listed = true
			case kube.Interrupted:
				if !listed {
					return event.Err
				}
			default:
				return nil
			}
			if listed {
				publish(hide)
			}
			return nil
		})
	}
}

// object returns a copy of an object that is fit to show.
func (c concealer) object(object *unstructured.Unstructured) map[string]any {
	shown := &unstructured.Unstructured{Object: c.fields(object)}
	// Kind, namespace and name are never redacted. They are in the URL anyway, and a Secret that holds the word "shop"
	// must not hide the name of an object called shop.
	shown.SetGroupVersionKind(object.GroupVersionKind())
	shown.SetNamespace(object.GetNamespace())
	shown.SetName(object.GetName())
	return shown.Object
}

// field redacts one value, as object would if the value stood at that path in an object of the id's kind.
func (c concealer) field(id manifest.ID, path []string, value any) any {
	for i := len(path) - 1; i >= 0; i-- {
		value = map[string]any{path[i]: value}
	}
	fields, ok := value.(map[string]any)
	if !ok {
		return manifest.Redacted
	}
	object := &unstructured.Unstructured{Object: fields}
	object.SetGroupVersionKind(id.GroupKind().WithVersion("v1"))
	value = c.fields(object)
	for _, step := range path {
		if fields, ok := value.(map[string]any); ok {
			value = fields[step]
		}
	}
	return value
}

// fields returns a copy of an object's fields that is fit to show.
func (c concealer) fields(object *unstructured.Unstructured) map[string]any {
	shown := c.value("", manifest.RedactObject(object).Object).(map[string]any)
	// The message of every Event is withheld, because a changed field comes without the reason that says whose text it is.
	if c.blind && object.GetKind() == kinds.Event.Kind {
		withhold(shown, "message")
		withhold(shown, "note")
	}
	return shown
}

func withhold(fields map[string]any, key string) {
	if fields[key] != nil {
		fields[key] = podoutput.Withheld
	}
}

func (c concealer) value(key string, value any) any {
	switch value := value.(type) {
	case map[string]any:
		shown := make(map[string]any, len(value))
		for key, inner := range value {
			shown[key] = c.value(key, inner)
		}
		// In a container's state, the message is the container's own, or the runtime's, which can quote its environment.
		if c.blind && (key == "terminated" || key == "waiting") {
			withhold(shown, "message")
		}
		return shown
	case []any:
		shown := make([]any, len(value))
		for i, inner := range value {
			shown[i] = c.value(key, inner)
		}
		return shown
	case string:
		// A copy of an earlier state can hold a value that no Secret has any more. Helm's record, which it may
		// keep in a ConfigMap, holds the release's Secrets.
		isEarlierState := key == corev1.LastAppliedConfigAnnotation || key == "kapp.k14s.io/original"
		isHelmRecord := key == "release" && strings.HasPrefix(value, gzipInBase64)
		if isEarlierState || isHelmRecord {
			return manifest.Redacted
		}
		return c.Text(value)
	}
	return value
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
