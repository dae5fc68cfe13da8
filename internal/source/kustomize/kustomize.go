// Package kustomize builds kustomizations. It is apart from package manifest so that the library's users do not
// link kustomize.
package kustomize

import (
	"cmp"
	"errors"
	"io"
	"regexp"
	"strings"
	"sync"
	"time"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/openapi"

	"github.com/landfall-dev/landfall/internal/base/filescope"
	"github.com/landfall-dev/landfall/manifest"
)

// Build is [BuildIn] for files of which none is encrypted.
func Build(dir string) ([]manifest.Object, error) { return BuildIn(&filescope.Scope{}, dir) }

// BuildIn returns the objects of the kustomization in dir, as kubectl apply -k builds them. The error is
// manifest.Errors. Objects and errors name dir as their file and have no line, as no file holds the built text.
// It is safe for concurrent use, but builds take turns. The scope must not be confined: see confined.Pool.
func BuildIn(scope *filescope.Scope, dir string) ([]manifest.Object, error) {
	if scope.IsConfined() {
		return nil, errors.New("a kustomization that is not trusted cannot be built in this process")
	}
	built, err := render(scope, dir, downloadTimeout)
	if err != nil {
		return nil, failureOf(dir, err)
	}
	return Parse(dir, built)
}

func failureOf(dir string, err error) manifest.Errors {
	if placed, found := errors.AsType[*manifest.Error](err); found {
		return manifest.Errors{placed}
	}
	return manifest.Errors{{File: dir, Message: withoutValues(err.Error())}}
}

// Parse returns the objects in the YAML that a build gave.
func Parse(dir string, built []byte) ([]manifest.Object, error) {
	objects, err := manifest.Parse(dir, built)
	for i := range objects {
		objects[i].Line = 0
	}
	inputErrors, _ := errors.AsType[manifest.Errors](err)
	for _, inputErr := range inputErrors {
		inputErr.Line = 0
	}
	return objects, err
}

var errPanicked = errors.New("kustomize cannot process this input; check its patches and resources for malformed YAML")

// building guards kustomize's global schema, and http.DefaultTransport.
var building sync.Mutex

func render(scope *filescope.Scope, dir string, timeout time.Duration) ([]byte, error) {
	sources := Scan(scope, dir)
	open := func(path string) (io.ReadCloser, error) { return scope.Open(path) }
	disk := &limitedDisk{FileSystem: filesys.MakeFsOnDisk(), open: open, scope: scope}
	building.Lock()
	defer building.Unlock()
	if sources.mayDownload {
		defer limitDownloads(disk, timeout)()
	}
	return run(disk, dir, sources.HasSchema)
}

func run(disk *limitedDisk, dir string, hasSchema bool) (built []byte, err error) {
	// Kustomize adds each schema to those of earlier builds. Parsing the built-in one is slow, so it is kept otherwise.
	if hasSchema {
		openapi.ResetOpenAPI()
	}
	usual := openapi.GetSchemaVersion()
	defer func() {
		if openapi.GetSchemaVersion() != usual {
			openapi.ResetOpenAPI()
		}
		if recover() != nil { // kustomize panics on some malformed input, and so does a download that is refused
			err = cmp.Or(disk.refusal, errPanicked)
		}
	}()
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionLegacy
	resources, err := krusty.MakeKustomizer(options).Run(disk, dir)
	if err := cmp.Or(disk.refusal, err); err != nil {
		return nil, err
	}
	return resources.AsYaml()
}

// quotation matches the start of the places where kustomize's errors quote their input, which may be a Secret or
// a generator's literals: a dumped map or node, a block of YAML, and a few fixed phrases.
var quotation = regexp.MustCompile(`literal sources |unknown anchor |invalid map key: |` +
	`is not a string: |content summary: |for value |cannot (?:decode|unmarshal) !!\w+ |(map\[|\{"|\[patch: |\n|[\w.]+\{|apiVersion: )`)

var (
	dumpedID       = regexp.MustCompile(`resid\.ResId\{.*?Kind:"(\w*)".*?Name:"([^"]*)"[^}]*\}`)
	dumpedLine     = regexp.MustCompile(`(?s)line \[[\d ]*\] has invalid utf8 bytes.*`)
	urlCredentials = regexp.MustCompile(`://[^/\s@]+@`)
)

// withoutValues cuts a message off at its first quotation.
func withoutValues(message string) string {
	message = strings.ReplaceAll(strings.TrimSpace(message), "unmarshal errors:\n  ", "")
	message = dumpedID.ReplaceAllString(message, "$1 $2")
	message = strings.TrimPrefix(message, "map[string]interface {}(nil): ")
	message = dumpedLine.ReplaceAllString(message, "a line has invalid utf8 bytes")
	message = urlCredentials.ReplaceAllString(message, "://")
	at := quotation.FindStringSubmatchIndex(message)
	if at == nil {
		return message
	}
	end := at[1]
	if at[2] >= 0 {
		end = at[2]
	}
	kept := cmp.Or(strings.TrimRight(message[:end], " `"), "kustomize cannot process") + " " + manifest.Redacted
	if strings.HasSuffix(message, "expected key=value") {
		kept += ": expected key=value"
	}
	return kept
}
