package kustomize

import (
	"bytes"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	kubeyaml "sigs.k8s.io/yaml"

	"github.com/landfall-dev/landfall/internal/base/filescope"
	"github.com/landfall-dev/landfall/internal/base/textfile"
	"github.com/landfall-dev/landfall/internal/source/chartfiles"
	"github.com/landfall-dev/landfall/manifest"
)

// Sources are what a kustomization names, found without building it.
type Sources struct {
	// Files are in an order that does not depend on where the folder is. Some may be missing, which a build reports.
	Files []string
	// Folders are the kustomization's own, and those of its bases and components, without links.
	Folders []string
	// Refusals are what a confined scope does not allow.
	Refusals manifest.Errors
	// HasSchema is set if a kustomization brings its own OpenAPI schema.
	HasSchema bool

	mayDownload bool
}

// Folders returns a kustomization's folder, and those of its bases and components on this machine. All the files that
// it reads are in them.
func Folders(dir string) []string { return Scan(&filescope.Scope{}, dir).Folders }

// Scan follows a kustomization through its bases. What cannot be read is passed over, since a build reports it.
func Scan(scope *filescope.Scope, dir string) Sources {
	s := scanner{scope: scope, seen: map[[2]string]bool{}}
	s.mayDownload = remote.MatchString(dir)
	s.visitFolder(dir, "")
	return s.Sources
}

type scanner struct {
	Sources
	scope *filescope.Scope
	seen  map[[2]string]bool
}

// remote matches all that kustomize may download or clone.
var remote = regexp.MustCompile(`(?i)^(git::|(ssh|https?|file)://|[a-z][a-z0-9-]*@|github\.com[/:])`)

// IsRemote reports whether kustomize may take a path for an address.
func IsRemote(path string) bool { return remote.MatchString(path) }

// visitFolder takes an owner if the folder's resources are that kustomization's generators or transformers.
func (s *scanner) visitFolder(dir, owner string) {
	dir, err := s.scope.Resolve(dir)
	if info, statErr := s.scope.Stat(dir); err != nil || statErr != nil || !info.IsDir() {
		return
	}
	if !slices.Contains(s.Folders, dir) {
		s.Folders = append(s.Folders, dir)
	}
	isNew := !s.seen[[2]string{dir, owner}]
	s.seen[[2]string{dir, owner}] = true
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		path := filepath.Join(dir, name)
		if _, err := s.scope.Lstat(path); err != nil {
			continue
		}
		s.Files = append(s.Files, path)
		// Kustomize's own Unmarshal would refuse the key that SOPS adds to an encrypted file.
		var k types.Kustomization
		if isNew && kubeyaml.Unmarshal(s.read(path), &k) == nil {
			k.FixKustomization()
			s.visitKustomization(&k, path, owner)
		}
	}
}

// read returns nil for a file that must not be parsed.
func (s *scanner) read(path string) []byte {
	text, err := s.scope.ReadSmall(path)
	if err != nil {
		return nil
	}
	if err := s.scope.WeighStrictly(string(chartfiles.WithoutMark(text))); err != nil {
		s.Refusals = append(s.Refusals, &manifest.Error{File: path, Message: err.Error()})
		return nil
	}
	if !s.scope.IsConfined() && bytes.Contains(text, []byte("*")) && checkLimits(path, text, false) != nil {
		return nil
	}
	return text
}

func (s *scanner) visitKustomization(k *types.Kustomization, file, owner string) {
	s.HasSchema = s.HasSchema || len(k.OpenAPI) > 0
	if len(k.HelmCharts)+len(k.HelmChartInflationGenerator) > 0 {
		s.refuse(file, "helmCharts would run the program helm; make the chart a release of its own")
	}
	for _, entry := range slices.Concat(k.Resources, k.Components, filesOf(k)) {
		s.visitEntry(file, entry, owner)
	}
	for _, entry := range slices.Concat(k.Generators, k.Transformers, k.Validators) {
		if isInline(entry) {
			s.visitConfig([]byte(entry), file)
		} else {
			s.visitEntry(file, entry, file)
		}
	}
}

func isInline(entry string) bool {
	return strings.Contains(entry, "\n") || strings.HasPrefix(entry, "{")
}

//nolint:staticcheck // Kustomize still reads the files of its deprecated fields.
func filesOf(k *types.Kustomization) []string {
	files := slices.Concat(k.Crds, k.Configurations, []string{k.OpenAPI["path"]})
	for _, patch := range k.PatchesStrategicMerge {
		if !isInline(string(patch)) {
			files = append(files, string(patch))
		}
	}
	for _, patch := range slices.Concat(k.PatchesJson6902, k.Patches) {
		files = append(files, patch.Path)
	}
	for _, replacement := range k.Replacements {
		files = append(files, replacement.Path)
	}
	addSources := func(sources types.KvPairSources) {
		files = append(files, sources.EnvSources...)
		for _, source := range sources.FileSources {
			files = append(files, withoutKey(source))
		}
	}
	for _, generator := range k.ConfigMapGenerator {
		addSources(generator.KvPairSources)
	}
	for _, generator := range k.SecretGenerator {
		addSources(generator.KvPairSources)
	}
	return files
}

// withoutKey returns the path of a generator's source, which is PATH or KEY=PATH.
func withoutKey(source string) string { return source[strings.Index(source, "=")+1:] }

func beside(file, entry string) string {
	if filepath.IsAbs(entry) {
		return entry
	}
	return filepath.Join(filepath.Dir(file), entry)
}

func (s *scanner) visitEntry(file, entry, owner string) {
	if entry == "" || s.scope.Count(0) != nil {
		return
	}
	path := beside(file, entry)
	info, err := s.scope.Stat(path)
	switch {
	case textfile.IsURL(entry) || remote.MatchString(entry) && (err != nil || info.IsDir()):
		s.mayDownload = true
		// The address is not repeated, since it can hold a token.
		s.refuse(file, "it names a remote base or a URL, which a sync does not fetch; copy those files into the repository")
	case filescope.Reason(err) == filescope.ErrOutside:
		s.Files = append(s.Files, path)
		s.refuse(file, entry+": "+filescope.ErrOutside.Error())
	case err == nil && info.IsDir():
		s.visitFolder(path, owner)
	default:
		s.Files = append(s.Files, path)
		if owner != "" {
			s.visitConfig(s.read(path), owner)
		}
	}
}

func (s *scanner) refuse(file, message string) {
	if s.scope.IsConfined() && len(s.Refusals) < manifest.MaxListed {
		s.Refusals = append(s.Refusals, &manifest.Error{File: file, Message: message})
	}
}

// visitConfig takes any text in a built-in generator or transformer that names a file for one that it reads.
func (s *scanner) visitConfig(text []byte, owner string) {
	s.mayDownload = s.mayDownload || bytes.Contains(text, []byte("://"))
	var visit func(node *yaml.Node)
	visit = func(node *yaml.Node) {
		for _, child := range node.Content {
			visit(child)
		}
		if node.Value == "" || s.scope.Count(0) != nil {
			return
		}
		for _, path := range slices.Compact([]string{beside(owner, withoutKey(node.Value)), beside(owner, node.Value)}) {
			if info, err := s.scope.Stat(path); err == nil && info.Mode().IsRegular() {
				s.Files = append(s.Files, path)
			}
		}
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if decoder.Decode(&document) != nil {
			return
		}
		visit(&document)
	}
}
