package project_test

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/app/project"
	"github.com/landfall-dev/landfall/internal/source/confined"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

const ownValue = "of-this-machine"

// patientLoader leaves a busy machine the time to render.
var patientLoader = project.Loader{Charts: confined.NewPool(5 * time.Minute)}

func aliasesOf(text string, levels int) string {
	yaml := "a0: &a0 " + text + "\n"
	for i := 1; i <= levels; i++ {
		yaml += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 10))
	}
	return yaml
}

func TestRepositoryReachesNothingOfOurs(t *testing.T) {
	machine := inputFiles{
		"own/a.yaml": configMapNamed(ownValue), "own/kustomization.yaml": "resources: [a.yaml]", "own/values.yaml": "name: " + ownValue,
		"own/Chart.yaml": chartNamed("own"), "own/templates/a.yaml": configMapNamed(ownValue), "own/schema.json": "{}",
		"bin/git": "#!/bin/sh\n: > \"$0.ran\"\n",
	}.writeTo(t, t.TempDir())
	if err := os.Chmod(filepath.Join(machine, "bin/git"), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", filepath.Join(machine, "bin"))
	t.Setenv("OWN", ownValue)
	server, requests := chartRepository(t, true)
	own := filepath.Join(machine, "own")
	const outside, remote, limit = "leads outside the repository", "remote base or a URL", "sync's limit"
	files := func(path string) project.Input { return project.Input{Files: []string{path}} }
	recursive := project.Input{Files: []string{"m"}, Recursive: true}
	k, c := project.Input{Kustomize: "k"}, project.Input{Chart: "c"}
	kustomization := func(text string) inputFiles { return inputFiles{"k/kustomization.yaml": text} }
	transformer := func(path string) inputFiles {
		return kustomization(`transformers: ["{apiVersion: builtin, kind: PatchTransformer, metadata: {name: a}, path: '` + path + `'}"]`)
	}
	dependency := func(repository string) inputFiles {
		return inputFiles{"c/Chart.yaml": chartNamed("c") + "dependencies: [{name: own, version: 1.0.0, repository: '" + repository + "'}]"}
	}
	template := func(call string) inputFiles {
		return inputFiles{"c/templates/a.yaml": configMapNamed(`"a{{ ` + call + ` }}"`)}
	}
	aliases := aliasesOf(strings.Repeat("x", 1<<16), 4)
	for name, test := range map[string]struct {
		in    project.Input
		files inputFiles
		want  string
	}{
		"a path upwards":       {files("../own/a.yaml"), nil, "../own/a.yaml: it " + outside},
		"a missing one":        {files("../own/none.yaml"), nil, outside},
		"an absolute path":     {files(own + "/a.yaml"), nil, outside},
		"a link":               {files("m"), inputFiles{"m/a.yaml": "-> ../../own/a.yaml"}, "m/a.yaml: it " + outside},
		"a link to a folder":   {files("m"), inputFiles{"m": "-> " + own}, outside},
		"a URL":                {files(server.URL), nil, "fetches no URL"},
		"standard input":       {files("-"), nil, "no such file"},
		"a submodule":          {recursive, inputFiles{"m/a.yaml": configMapNamed("a"), "m/b": "-> b"}, "m/b: too many"},
		"a linked folder":      {recursive, inputFiles{"m/a.yaml": configMapNamed("a"), "m/b": "-> ../c"}, "m/b: it is a link to a folder"},
		"one in a base":        {k, inputFiles{"k/kustomization.yaml": "-> kustomization.yaml"}, "k/kustomization.yaml: too many"},
		"a mistake":            {files("m"), inputFiles{"m/a.yaml": "kind: a"}, "m/a.yaml:1: "},
		"a large file":         {files("a.yaml"), inputFiles{"a.yaml": strings.Repeat("#", 33<<20)}, limit},
		"many values":          {files("a.yaml"), inputFiles{"a.yaml": "[" + strings.Repeat("1,", 1<<20) + "]"}, limit},
		"aliases":              {files("a.yaml"), inputFiles{"a.yaml": aliases}, limit},
		"a kustomization":      {project.Input{Kustomize: "../own"}, nil, outside},
		"a remote one":         {project.Input{Kustomize: "file://" + own}, nil, "fetches no URL"},
		"a base":               {k, kustomization("resources: [../../own]"), "k/kustomization.yaml: ../../own: it " + outside},
		"a linked base":        {k, inputFiles{"k/kustomization.yaml": "bases: [b]", "k/b": "-> ../../own"}, outside},
		"a generator's file":   {k, kustomization("secretGenerator: [{name: a, files: [a=" + own + "/a.yaml]}]"), outside},
		"a Git base":           {k, kustomization("components: ['file://" + own + "']"), remote},
		"a resource's URL":     {k, kustomization("resources: ['" + server.URL + "/a.yaml?token=" + ownValue + "']"), remote},
		"a transformer's URL":  {k, transformer(server.URL), "fetches no URL"},
		"a transformer's file": {k, transformer("../../own/a.yaml"), outside},
		"a plugin": {k, inputFiles{
			"k/kustomization.yaml": "generators: [g.yaml]",
			"k/g.yaml": "{apiVersion: a/v1, kind: A, metadata: {name: a, " +
				"annotations: {config.kubernetes.io/function: 'exec: {path: git}'}}}",
		}, "external plugins disabled"},
		"helmCharts":             {k, kustomization("helmCharts: [{name: remote, repo: '" + server.URL + "'}]"), "would run the program helm"},
		"a missing resource":     {k, kustomization("resources: [none.yaml]"), "k/none.yaml: no such file"},
		"aliases in its file":    {k, kustomization(aliases), limit},
		"a chart":                {project.Input{Chart: "../own"}, nil, outside},
		"a chart's link":         {c, inputFiles{"c/templates/a.yaml": "-> ../../../own/a.yaml"}, outside},
		"a dependency":           {c, dependency("file://../../own"), outside},
		"an absolute dependency": {c, dependency("file://" + own), outside},
		"a listed dependency":    {c, dependency("@own"), "a sync has no list of repositories"},
		"values":                 {project.Input{Chart: "c", Values: []string{"../own/values.yaml"}}, nil, outside},
		"setFile":                {project.Input{Chart: "c", SetFile: []string{"a={b,../own/values.yaml}"}}, inputFiles{"b": ""}, outside},
		"setFile's URL":          {project.Input{Chart: "c", SetFile: []string{"a=" + server.URL}}, nil, "fetches no URL"},
		"long lists":             {project.Input{Chart: "c", Set: []string{"a[60000]=1,b[60000]=1,c[60000]=1"}}, nil, limit},
		"a schema's file":        {c, inputFiles{"c/values.schema.json": `{"$ref": "file://` + own + `/schema.json"}`}, "can read no file"},
		"a schema's URL":         {c, inputFiles{"c/values.schema.json": `{"$ref": "` + server.URL + `"}`}, "can read no file"},
		"env":                    {c, template(`env "OWN"`), `"env" not defined`},
		"DNS":                    {c, template(`required "no answer" (getHostByName "localhost")`), "no answer"},
		"a template's memory":    {c, template(`repeat 2000000000 "x"`), "MiB of memory"},
		"aliases in a subchart": {
			c, inputFiles{"c/charts/a.tgz": inputFiles{"a/Chart.yaml": chartNamed("a"), "a/values.yaml": aliases}.archive()}, limit,
		},
		"an archive's size": {
			project.Input{Chart: "a.tgz"}, inputFiles{"a.tgz": inputFiles{"a/b": strings.Repeat("x", 33<<20)}.archive()}, limit,
		},
	} {
		t.Run(name, func(t *testing.T) {
			root := inputFiles{"c/Chart.yaml": chartNamed("c")}.writeTo(t, sandboxtest.Must(os.MkdirTemp(machine, "checkout"))(t))
			test.in.Dir, test.in.Root = test.files.writeTo(t, root), root
			got, err := loadAndRender(t, patientLoader, test.in, false)
			if !op.Invalid.Matches(err) || !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %.200s, %v; want an input error with %q", got, err, test.want)
			}
			before, digestErr := project.Digest(project.Release{Input: test.in})
			said := fmt.Sprint(err, digestErr)
			if strings.Contains(said, ownValue) || strings.Contains(said, "checkout") || strings.Contains(said, ".invalid") {
				t.Errorf("the errors tell of this machine: %s", said)
			}
			inputFiles{"a.yaml": configMapNamed(ownValue) + "#" + name, "templates/a.yaml": configMapNamed(ownValue) + "#" + name}.writeTo(t, own)
			if after, _ := project.Digest(project.Release{Input: test.in}); after != before {
				t.Error("the digest depends on this machine's files")
			}
		})
	}
	if _, err := os.Stat(filepath.Join(machine, "bin/git.ran")); err == nil || requests.Load() > 0 {
		t.Errorf("git ran (%t), or the server was asked (%d times)", err == nil, requests.Load())
	}
}

func TestKustomizationCannotTakeAllMemory(t *testing.T) {
	sandboxtest.Slow(t)
	// Each replacement puts the text before itself, 64 times.
	replacement := "- source: {name: a, fieldPath: data.a}\n  targets:\n" +
		strings.Repeat("  - {select: {name: a}, fieldPaths: [data.a], options: {delimiter: ',', index: -1}}\n", 64)
	root := inputFiles{
		"kustomization.yaml": "resources: [a.yaml]\nreplacements:\n" + strings.Repeat(replacement, 5),
		"a.yaml":             configMapNamed("a") + "data: {a: " + strings.Repeat("x", 1<<18) + "}",
	}.writeTo(t, t.TempDir())
	_, err := loadAndRender(t, patientLoader, project.Input{Dir: root, Root: root, Kustomize: "."}, false)
	if !op.Invalid.Matches(err) || !strings.Contains(err.Error(), "the kustomization needs more than") {
		t.Errorf("got %v", err)
	}
}

func TestRepositoryMayUseAllOfItself(t *testing.T) {
	root := inputFiles{
		"base/kustomization.yaml": "resources: [a.yaml]", "base/a.yaml": configMapNamed("from-base"),
		"live/k/kustomization.yaml": "resources: [linked]", "live/k/linked": "-> ../../base", "live/m/a.yaml": "-> ../../base/a.yaml",
		"common/Chart.yaml": chartNamed("common"), "common/templates/a.yaml": "-> ../../base/a.yaml",
		"live/c/Chart.yaml": chartNamed("c") + "dependencies: [{name: common, version: 1.0.0, repository: 'file://../../common'}]",
	}.writeTo(t, t.TempDir())
	for _, in := range []project.Input{{Files: []string{"m"}}, {Files: []string{"../base/a.yaml"}}, {Kustomize: "k"}, {Chart: "./c"}} {
		in.Dir, in.Root = filepath.Join(root, "live"), root
		if got, err := loadAndRender(t, patientLoader, in, false); !strings.Contains(got, "from-base") || strings.Contains(got, root) {
			t.Errorf("%v: got %s, %v", in, got, err)
		}
	}
}

func TestRepositoryGetsOnlyTheLoginsThatItWasGiven(t *testing.T) {
	server, _ := chartRepository(t, false)
	host := strings.TrimPrefix(server.URL, "http://")
	home := inputFiles{
		"repositories.yaml": "repositories: [{name: own, url: '" + server.URL + "', username: owner, password: word}]",
		"config.json":       `{"auths": {"` + host + `": {"auth": "` + base64.StdEncoding.EncodeToString([]byte("owner:word")) + `"}}}`,
	}.writeTo(t, t.TempDir())
	t.Setenv("HELM_REPOSITORY_CONFIG", filepath.Join(home, "repositories.yaml"))
	t.Setenv("HELM_REGISTRY_CONFIG", filepath.Join(home, "config.json"))
	t.Setenv("DOCKER_CONFIG", home)
	root := t.TempDir()
	login := project.Login{Username: "owner", Password: "word"}
	// The server is no registry, so the most that a pull can get is to be told that it has no such chart.
	for accepted, in := range map[string]project.Input{
		"<nil>":         {Chart: "remote", Repo: server.URL},
		"no such chart": {Chart: "oci://" + host + "/remote", Version: "1.0.0", PlainHTTP: true},
	} {
		for _, test := range []struct {
			root, want string
			logins     map[string]project.Login
		}{
			{"", accepted, nil},
			{root, accepted, map[string]project.Login{host: login}},
			{root, "401 Unauthorized; check the chart's name, and the credentials that the sync", nil},
			{root, "401 Unauthorized", map[string]project.Login{"other.invalid": login}},
		} {
			in.Dir, in.Root = root, test.root
			_, err := project.Loader{Logins: test.logins}.Load(t.Context(), project.Release{Input: in})
			if !strings.Contains(fmt.Sprint(err), test.want) {
				t.Errorf("%s with %v: got %v, want %q", in.Chart, test, err, test.want)
			}
		}
	}
	listed := project.Input{Dir: root, Root: root, Chart: "own/remote"}
	if _, err := (project.Loader{}).Load(t.Context(), project.Release{Input: listed}); err == nil {
		t.Error("a repository of Helm's list was used")
	}
}
