package project

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/app/yamlfile"
	"github.com/landfall-dev/landfall/internal/base/spelling"
	"github.com/landfall-dev/landfall/internal/base/textfile"
	"github.com/landfall-dev/landfall/internal/k8s/listfile"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// The limits bound the memory that a file from someone else can take. docs/environments.md states them.
const (
	mostBytes        = 1 << 20
	mostValues       = 500_000
	mostEnvironments = 100
	// mostPlacements is of the releases times the environments.
	mostPlacements = 50_000
)

// reader builds a Project from a file, and collects all of its errors.
type reader struct {
	yamlfile.Reader
	folder folder
	// source is the file's text, and runes its lines once they are needed.
	source string
	runes  [][]rune
	// damaged is set if the file has bytes that are no character.
	damaged bool
	// Many releases name one file of checks or rules, which is read once. listBytes is the size of all of those.
	checks    map[string][]rollout.Check
	rules     map[string][]health.Rule
	listFiles []string
	listBytes int
	listItems int
	// indexes is the sum of those in the keys of "set" and its kin.
	indexes int
	// reported keeps a release's mistake from being listed for each environment.
	reported map[manifest.Error]bool
}

// Read reads and checks a landfall.yaml, or the one in a folder. Its error is a [manifest.Errors] with every mistake.
func Read(path string) (*Project, error) { return read(folder{}, path) }

// ReadConfined is [Read] for a file from someone else, which may name nothing outside root. The path is relative to
// root, and so are the names in errors.
func ReadConfined(root, path string) (*Project, error) {
	opened, err := os.OpenRoot(root)
	if err != nil {
		return nil, err
	}
	defer func() { _ = opened.Close() }()
	path = filepath.Clean(path)
	if !filepath.IsLocal(path) {
		return nil, manifest.Errors{{File: path, Message: "the path must be relative, and stay inside the repository"}}
	}
	return read(folder{root: opened}, path)
}

func read(in folder, path string) (*Project, error) {
	if info, err := in.stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, FileName)
	}
	data, err := in.read(path)
	if err != nil {
		return nil, manifest.Errors{{File: path, Message: "cannot be read: " + reasonOf(err)}}
	}
	return parse(in, path, data)
}

func parse(in folder, path string, data []byte) (*Project, error) {
	in.dir, in.seen = filepath.Dir(path), map[string]entry{}
	r := &reader{
		Reader: yamlfile.Reader{Path: path, MostValues: mostValues}, folder: in,
		checks: map[string][]rollout.Check{}, rules: map[string][]health.Rule{}, reported: map[manifest.Error]bool{},
	}
	root, failure := r.document(data)
	if failure != nil {
		return nil, manifest.Errors{failure}
	}
	if !r.Admit(root) {
		return nil, r.Errors
	}
	p := r.readProject(root)
	if len(r.Errors) == 0 {
		return p, nil
	}
	// The errors of a file of checks or rules come after those of landfall.yaml.
	place := func(e *manifest.Error) string { return strings.TrimPrefix(e.File, path) }
	slices.SortStableFunc(r.Errors, func(a, b *manifest.Error) int { return cmp.Or(cmp.Compare(place(a), place(b)), a.Line-b.Line) })
	return nil, r.Errors
}

// document returns the file's one YAML document.
func (r *reader) document(data []byte) (*yaml.Node, *manifest.Error) {
	if len(data) > mostBytes {
		return nil, &manifest.Error{File: r.Path, Message: "the file is larger than the limit of 1 MiB"}
	}
	var err error
	r.source, r.damaged, err = textfile.Decode(string(data))
	if err != nil {
		return nil, &manifest.Error{File: r.Path, Message: err.Error()}
	}
	var root *yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(r.source)); ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, &manifest.Error{File: r.Path, Message: `the file is empty; it needs "releases:"`}
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, r.syntaxError(err)
		case isNull(document.Content[0]):
		case root != nil:
			return nil, &manifest.Error{File: r.Path, Line: document.Content[0].Line, Message: "the file may have only one YAML document"}
		default:
			root = document.Content[0]
		}
	}
}

func (r *reader) syntaxError(err error) *manifest.Error {
	failure := listfile.SyntaxError(r.Path, err)
	if advice := listfile.PastingAdvice(r.source); advice != "" {
		failure.Message += "; " + advice
	} else if strings.Contains(r.source, "{{") {
		failure.Message += "; landfall.yaml has no template language"
	}
	return failure
}

// fail is Fail, but reports each mistake once.
func (r *reader) fail(node *yaml.Node, format string, args ...any) {
	r.report(manifest.Error{File: r.Path, Line: node.Line, Message: fmt.Sprintf(format, args...)})
}

func (r *reader) report(failure manifest.Error) {
	if !r.reported[failure] && len(r.reported) < mostPlacements {
		r.reported[failure] = true
		r.Errors = append(r.Errors, &failure)
	}
}

// Environment returns the environment with a name. Without a name, the file must have only one.
func (p *Project) Environment(name string) (Environment, error) {
	var names []string
	for _, environment := range p.Environments {
		if environment.Name == name || name == "" && len(p.Environments) == 1 {
			return environment, nil
		}
		names = append(names, environment.Name)
	}
	switch {
	case name == "":
		return Environment{}, invalidf("name one of the environments of %s: %s", p.File, strings.Join(names, ", "))
	case slices.Equal(names, []string{""}):
		return Environment{}, invalidf("%s has no environments, so it has no %q; leave the name out", p.File, name)
	}
	return Environment{}, invalidf("%s has no environment %q%s", p.File, name, Suggest(name, names))
}

func invalidf(format string, args ...any) error {
	return op.NewError(op.Invalid, fmt.Sprintf(format, args...))
}

// Suggest ends a message about an unknown name, with the one that was probably meant or else with those that there are.
func Suggest(name string, known []string) string {
	const mostListed = 12
	if meant := spelling.Closest(name, known); meant != "" {
		return fmt.Sprintf("; did you mean %q?", meant)
	}
	if len(known) == 0 || len(known) > mostListed {
		return ""
	}
	return "; the choices are " + strings.Join(known, ", ")
}
