package manifest

import (
	"cmp"
	"slices"
	"strings"
	"sync/atomic"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/internal/base/spelling"
)

// read parses the part's document and takes the objects out of it.
func (p *part) read(aliasBytes *atomic.Int64) {
	root, err := p.document.parse()
	if err != nil {
		p.errors = Errors{err}
	}
	if root == nil {
		return
	}
	c := converter{damaged: p.document.damaged, aliasBytes: aliasBytes, at: make(path, 0, 16)}
	value := c.value(root)
	if c.refusal != nil {
		p.errors = Errors{p.document.errorAt(c.refusal.line, c.refusal.message)}
		return
	}
	if refusal := p.document.refuseCiphertext(value, root); refusal != nil {
		p.errors = Errors{refusal}
		return
	}
	if value != nil || len(c.notes) > 0 {
		p.extract(value, root, nil, c.notes)
	}
	if len(p.objects) > 0 {
		p.document.shrink(root)
	}
}

// extract adds the object that a value is, or the objects of a list. The paths of the notes start at the value.
func (p *part) extract(value any, node *yaml.Node, at path, notes []note) {
	fields, ok := value.(map[string]any)
	if !ok {
		p.errors = append(p.errors, p.document.errorAt(node.Line,
			"expected a Kubernetes object with apiVersion, kind and metadata, but found "+describe(value)))
		return
	}
	object := Object{
		Unstructured: &unstructured.Unstructured{Object: fields},
		File:         p.document.file, Line: p.document.offset + node.Line,
		document: p.document, at: at,
	}
	if isList(object) {
		p.extractItems(object, node, notes)
		return
	}
	before := len(p.errors)
	p.report(object, notes)
	if len(p.errors) == before {
		p.errors = append(p.errors, checkIdentity(object)...)
	}
	if len(p.errors) == before {
		p.objects = append(p.objects, object)
	}
}

// isList is narrower than kubectl's test, which takes a named custom resource with a field "items" for a list.
func isList(o Object) bool {
	_, hasItems := o.Object["items"]
	return hasItems && o.GetKind() != "" && (strings.HasSuffix(o.GetKind(), "List") || o.GetName() == "")
}

func (p *part) extractItems(list Object, node *yaml.Node, notes []note) {
	byItem := map[int][]note{}
	items, ok := list.Object["items"].([]any)
	for _, n := range notes {
		if len(n.at) > 2 && n.at[0] == keyStep("items") && n.at[1].index >= 0 && n.at[1].index < len(items) {
			index := n.at[1].index
			n.at = n.at[2:]
			byItem[index] = append(byItem[index], n)
		} else {
			n.at = n.at[:min(len(n.at), 2)] // deeper keys could be part of a Secret's value
			p.report(list, []note{n})
		}
	}
	if !ok && list.Object["items"] != nil {
		p.errors = append(p.errors, list.ErrorAt("items", "items must be a list, not "+describe(list.Object["items"])))
	}
	_, itemsNode := keyIndex{}.find(node, "items")
	for i, item := range items {
		// The API server leaves the kind out of the items of a typed list.
		fields, isMap := item.(map[string]any)
		if isMap && isUnset(fields["kind"]) && isUnset(fields["apiVersion"]) && list.GetKind() != "List" {
			fields["apiVersion"], fields["kind"] = list.GetAPIVersion(), strings.TrimSuffix(list.GetKind(), "List")
		}
		p.extract(item, itemsNode.Content[i], slices.Concat(list.at, path{keyStep("items"), indexStep(i)}), byItem[i])
	}
}

func (p *part) report(object Object, notes []note) {
	for _, n := range notes {
		if isSecret(object.Unstructured) {
			n.at = n.at[:min(len(n.at), 2)] // deeper keys are part of a value
		}
		field := n.at.String()
		message := cmp.Or(field, "the object") + " " + n.message
		err := &Error{File: object.File, Line: p.document.offset + n.line, Object: object.ID(), Field: field, Message: message}
		if n.warning {
			p.warnings = append(p.warnings, err)
		} else {
			p.errors = append(p.errors, err)
		}
	}
}

// checkIdentity reports what keeps an object from having an ID.
func checkIdentity(o Object) Errors {
	metadata, isMap := o.Object["metadata"].(map[string]any)
	switch {
	case strings.HasPrefix(o.GetAPIVersion(), "kustomize.config.k8s.io/"):
		return Errors{o.ErrorAt("", "a kustomization is built, not applied; give its directory with -k")}
	case o.GetKind() == "List":
		return Errors{o.ErrorAt("items", "items is missing")}
	case isUnset(o.Object["apiVersion"]) && isUnset(o.Object["kind"]) && metadata == nil:
		return Errors{o.ErrorAt("", "not a Kubernetes object: apiVersion, kind and metadata are missing")}
	}
	v := validator{object: o}
	v.requireString(o.Object, "apiVersion")
	if _, err := schema.ParseGroupVersion(o.GetAPIVersion()); err != nil || strings.HasSuffix(o.GetAPIVersion(), "/") {
		v.report(path{keyStep("apiVersion")}, "", `must be a version or a group and a version, as in "apps/v1"`)
	}
	v.requireString(o.Object, "kind")
	v.at = path{keyStep("metadata")}
	switch {
	case !isMap && o.Object["metadata"] != nil:
		v.wrongType(o.Object["metadata"], "a map")
	case isUnset(metadata["name"]) && !isUnset(metadata["generateName"]) && isHook(metadata):
		v.requireString(metadata, "generateName")
	case isUnset(metadata["name"]) && !isUnset(metadata["generateName"]):
		v.report(v.child("generateName"), "", "cannot be applied, because each run would make another object; set metadata.name")
	default:
		v.requireString(metadata, "name")
	}
	if !isUnset(metadata["namespace"]) {
		v.requireString(metadata, "namespace")
	}
	return v.errors
}

// isHook reports whether an object is made anew by each run, and so needs no name of its own.
func isHook(metadata map[string]any) bool {
	annotations := mapAt(metadata, "annotations")
	return slices.ContainsFunc([]string{"helm.sh/hook", "argocd.argoproj.io/hook", "landfall.dev/hook"}, func(key string) bool {
		return !isUnset(annotations[key])
	})
}

func (v *validator) requireString(fields map[string]any, key string) {
	if text, ok := fields[key].(string); ok && text != "" {
		return
	}
	outer := v.at
	v.at = v.child(key)
	defer func() { v.at = outer }()
	if !isUnset(fields[key]) {
		v.checkString(fields[key])
		return
	}
	for _, written := range sortedKeys(fields) {
		if written != key && spelling.Closest(written, []string{key}) != "" {
			v.report(append(slices.Clone(outer), keyStep(written)), "", "is not a known field; did you mean \""+key+"\"?")
			return
		}
	}
	v.report(v.at, "", "is missing")
}

func isUnset(value any) bool {
	return value == nil || value == ""
}
