// Package kustomize builds kustomizations. It is apart from package manifest so that the library's users do not
// link kustomize.
package kustomize

import (
	"errors"
	"regexp"
	"strings"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/landfall-dev/landfall/manifest"
)

// Build returns the objects of the kustomization in dir, as kubectl apply -k builds them. The error is
// manifest.Errors. Objects and errors name dir as their file and have no line, as no file holds the built text.
func Build(dir string) ([]manifest.Object, error) {
	built, err := render(dir)
	if err != nil {
		return nil, manifest.Errors{{File: dir, Message: withoutValues(err.Error())}}
	}
	objects, err := manifest.Parse(dir, built)
	for i := range objects {
		objects[i].Line = 0
	}
	faults, _ := errors.AsType[manifest.Errors](err)
	for _, fault := range faults {
		fault.Line = 0
	}
	return objects, err
}

func render(dir string) (built []byte, err error) {
	defer func() {
		if recover() != nil { // kustomize panics on some malformed input
			err = errors.New("kustomize cannot process this input; check its patches and resources for malformed YAML")
		}
	}()
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionLegacy
	resources, err := krusty.MakeKustomizer(options).Run(filesys.MakeFsOnDisk(), dir)
	if err != nil {
		return nil, err
	}
	return resources.AsYaml()
}

// quotations are the places where kustomize's errors quote their input, which may be a Secret or a generator's
// literals. Each keeps its first group.
var quotations = regexp.MustCompile(strings.Join([]string{
	`(literal sources )\[(?s:.*)`,
	`(invalid utf8 bytes)(?s:.*)`,
	`(unknown anchor )'[^']*'`,
	`(cannot (?:decode|unmarshal) !!\w+ )` + "`[^`]*`",
	`(https?://)[^/\s@]+@`,
	`()(?:map\[|\{"|\[patch: |\n|[\w.]+\{)(?s:.*)`,
}, "|"))

func withoutValues(message string) string {
	message = strings.ReplaceAll(message, "unmarshal errors:\n ", "")
	return quotations.ReplaceAllString(strings.TrimSpace(message), "${1}${2}${3}${4}${5}"+manifest.Redacted)
}
