package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/landfall-dev/landfall/internal/app/compat/argo"
	"github.com/landfall-dev/landfall/internal/app/events/pipeline"
	"github.com/landfall-dev/landfall/internal/app/yamlfile"
	"github.com/landfall-dev/landfall/manifest"
)

// argoSettings are the keys of an EventSource's spec that say how Argo runs it, and name no source.
var argoSettings = []string{"resource", "eventBusName", "template", "service", "replicas"}

// readManifest takes the resource sources of an EventSource. Such files often hold a Sensor or RBAC as well.
func (r *reader) readManifest(root *yaml.Node) {
	kind := yamlfile.Child(root, "kind").Value
	if items := yamlfile.Child(root, "items"); items != nil && strings.HasSuffix(kind, "List") {
		for _, item := range items.Content {
			if yamlfile.Child(item, "kind") != nil && yamlfile.Child(item, "apiVersion") != nil {
				r.readManifest(item)
			}
		}
		return
	}
	if kind != "EventSource" || !strings.HasPrefix(yamlfile.Child(root, "apiVersion").Value, "argoproj.io/") {
		r.warn(root, "skipping a %s: only Argo Events' EventSources are read", kind)
		return
	}
	r.config.Argo = true
	name := yamlfile.Child(yamlfile.Child(root, "metadata"), "name")
	spec := yamlfile.Child(root, "spec")
	if name == nil || spec == nil {
		r.Fail(root, "an EventSource needs metadata.name and spec")
		return
	}
	for key := range yamlfile.Pairs(spec) {
		if !slices.Contains(argoSettings, key.Value) {
			r.warn(key, "skipping spec.%s: only resource sources are supported", key.Value)
		}
	}
	for key, node := range yamlfile.Pairs(yamlfile.Child(spec, "resource")) {
		r.readResource(node, argo.Origin{Source: name.Value, EventName: key.Value})
	}
}

func (r *reader) readResource(node *yaml.Node, origin argo.Origin) {
	var entry argo.Resource
	path := "spec.resource." + origin.EventName
	if !r.Decode(node, &entry, path) {
		return
	}
	options, err := entry.Options()
	if bad := new(argo.Error); errors.As(err, &bad) {
		r.Fail(yamlfile.Descend(node, bad.Path...), "%s: %v", strings.Join(append([]string{path}, bad.Path...), "."), bad)
		return
	}
	options.Name = origin.Source + "." + origin.EventName
	origin.Metadata = entry.Metadata
	r.addWatch(node, pipeline.Watch{Options: options, Argo: origin})
}

func (r *reader) warn(node *yaml.Node, format string, args ...any) {
	r.config.Warnings = append(r.config.Warnings, &manifest.Error{File: r.Path, Line: node.Line, Message: fmt.Sprintf(format, args...)})
}
