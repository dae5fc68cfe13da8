package helm

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/landfall-dev/landfall/internal/k8s/helmvalues"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// ErrDamaged is a record that cannot be decoded.
var ErrDamaged = errors.New("the Helm record is damaged")

// Release is one revision of a release.
type Release struct {
	Head
	// TargetNamespace is where the objects go that name none. It can differ from the record's.
	TargetNamespace    string
	Chart              Chart
	Installed, Updated time.Time
	// Description is Helm's account of the revision, without the values that a failure may have quoted.
	Description string
	Hooks       []Hook

	// record is a function so that printing a Release, even with %#v, does not print the values in the record.
	record func() *record
}

// Chart names what a release was made from.
type Chart struct {
	Name       string `json:"name"`
	Version    string `json:"version"`
	AppVersion string `json:"appVersion,omitempty"`
}

// Hook is an object that Helm creates at some step of a release, and usually deletes again.
type Hook struct {
	Kind   string   `json:"kind"`
	Name   string   `json:"name"`
	Events []string `json:"events"`
	// Phase is that of its last run: Running, Succeeded, Failed or Unknown. It is empty if the hook has not run.
	Phase   string    `json:"phase,omitempty"`
	Started time.Time `json:"started,omitzero"`
}

// Load fetches the revision that a head stands for.
func Load(ctx context.Context, cluster *kube.Cluster, head Head) (*Release, error) {
	stored, err := fetch(ctx, cluster, head)
	if err != nil {
		return nil, err
	}
	r, err := decode(stored)
	if err != nil {
		driver := cmp.Or(head.Driver, Secrets)
		return nil, fmt.Errorf("%w: %s/%s in namespace %s: %w", ErrDamaged, driver, head.recordName(), head.Namespace, err)
	}
	return newRelease(head, r), nil
}

func fetch(ctx context.Context, cluster *kube.Cluster, head Head) ([]byte, error) {
	if head.Driver == ConfigMaps {
		configMap, err := kube.Get[corev1.ConfigMap](ctx, cluster, head.Namespace, head.recordName())
		if err != nil {
			return nil, err
		}
		return []byte(configMap.Data["release"]), nil
	}
	secret, err := kube.Get[corev1.Secret](ctx, cluster, head.Namespace, head.recordName())
	if err != nil {
		return nil, err
	}
	return secret.Data["release"], nil
}

func newRelease(head Head, r *record) *Release {
	head.Status = r.Info.Status
	release := &Release{
		Head: head, TargetNamespace: cmp.Or(r.Namespace, head.Namespace), Chart: r.Chart.Metadata,
		Installed: r.Info.FirstDeployed.time(), Updated: r.Info.LastDeployed.time(),
		Description: r.description(), record: func() *record { return r },
	}
	for _, hook := range r.Hooks {
		release.Hooks = append(release.Hooks, Hook{
			Kind: hook.Kind, Name: hook.Name, Events: hook.Events, Phase: hook.LastRun.Phase, Started: hook.LastRun.Started.time(),
		})
	}
	return release
}

// Values returns those that were given to Helm, without the chart's defaults. They often hold credentials.
// A number is a float64, unless it is so large that the manifest shows it to have been an integer.
func (r *Release) Values() map[string]any {
	var values map[string]any
	_ = json.Unmarshal(r.record().Config, &values) // A release without values has no such field.
	return helmvalues.WithIntegers(values, r.record().Manifest+r.record().hookManifests())
}

// Notes returns the text that the chart's NOTES.txt gave. It can hold secrets.
func (r *Release) Notes() string { return r.record().Info.Notes }

// Objects returns the objects of the manifest as Helm rendered them, so Secrets come with their values and many
// objects without a namespace. If some documents cannot be read, it returns the rest, and [manifest.Errors].
func (r *Release) Objects() ([]manifest.Object, error) {
	return r.record().parse("manifest", r.record().Manifest)
}

// HookObjects is like Objects for the hooks, which are no part of the manifest.
func (r *Release) HookObjects() ([]manifest.Object, error) {
	return r.record().parse("hooks", r.record().hookManifests())
}

// CRDs is like Objects for the chart's crds/ directory, which Helm installs once and never changes or removes.
// Helm does not record those of subcharts.
func (r *Release) CRDs() ([]manifest.Object, error) {
	return r.record().parse("crds", r.record().crds())
}

func (r *record) crds() string {
	var documents []string
	for _, file := range r.Chart.Files {
		isManifest := slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(file.Name)))
		if strings.HasPrefix(file.Name, "crds/") && isManifest {
			data, _ := base64.StdEncoding.DecodeString(file.Data) // what is left of a damaged file is reported as it is parsed
			documents = append(documents, strings.TrimPrefix(string(data), "\uFEFF"))
		}
	}
	return strings.Join(documents, "\n---\n")
}

func (r *record) hookManifests() string {
	var documents []string
	for _, hook := range r.Hooks {
		documents = append(documents, hook.Manifest)
	}
	return strings.Join(documents, "\n---\n")
}

func (r *record) parse(name, text string) ([]manifest.Object, error) {
	objects, err := manifest.Parse(name, []byte(text))
	inputErrors, ok := errors.AsType[manifest.Errors](err)
	if !ok {
		return objects, err
	}
	// A chart may render nothing.
	if len(inputErrors) == 1 && inputErrors[0].Line == 0 && strings.HasPrefix(inputErrors[0].Message, "no objects found") {
		return nil, nil
	}
	redactor := r.redactor()
	for _, inputErr := range inputErrors {
		inputErr.Message = redactor.Text(inputErr.Message)
	}
	return objects, inputErrors
}
