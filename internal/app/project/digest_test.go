package project_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/internal/app/project"
	"github.com/landfall-dev/landfall/rollout"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestDigestCoversExactlyWhatIsRead(t *testing.T) {
	const transformer = "apiVersion: builtin\nkind: PatchTransformer\nmetadata: {name: a}\npath: "
	files := inputFiles{
		"landfall.yaml": "", "m/a.yaml": "", "m/b.json": "", "m/README.md": "", "m/.sops.yaml": "", "m/deep/c.yml": "",
		"k/kustomization.yaml": "resources: [../base, 'https://example.invalid/a.yaml']\ncomponents: [part]\npatches: [{path: patch.yaml}]\n" +
			"secretGenerator: [{name: a, envs: [a.env], files: [key=a.txt]}]\nreplacements: [{path: replace.yaml}]\ntransformers: [t.yaml]\n",
		"k/patch.yaml": "", "k/a.env": "", "k/a.txt": "", "k/replace.yaml": "", "k/t.yaml": transformer + "by-t.yaml\n", "k/by-t.yaml": "",
		"k/unused.yaml": "", "k/part/kustomization.yml": "patchesStrategicMerge: [p.yaml]\n", "k/part/p.yaml": "",
		"base/Kustomization": "resources: [a.yaml]\n", "base/a.yaml": "", "base/README.md": "",
		"c/Chart.yaml": chartNamed("c") + "dependencies: [{name: common, repository: 'file://../common'}]\n", "c/.helmignore": "*.bak\n",
		"c/templates/a.yaml": "", "c/a.bak": "", "common/Chart.yaml": chartNamed("common"), "common/values.yaml": "",
		"values.yaml": "", "a,b.txt": "", "c.tgz": "",
	}
	for _, test := range []struct {
		in    project.Input
		reads string
	}{
		{project.Input{Files: []string{"m", "values.yaml"}}, "m/a.yaml m/b.json values.yaml"},
		{project.Input{Files: []string{"m"}, Recursive: true}, "m/a.yaml m/b.json m/deep/c.yml"},
		{project.Input{Kustomize: "k"}, "k/kustomization.yaml k/patch.yaml k/a.env k/a.txt k/replace.yaml k/t.yaml k/by-t.yaml " +
			"k/part/kustomization.yml k/part/p.yaml base/Kustomization base/a.yaml"},
		{
			project.Input{Chart: "c", Values: []string{"values.yaml"}, SetFile: []string{`a=a\,b.txt`}},
			"c/Chart.yaml c/.helmignore c/templates/a.yaml common/Chart.yaml common/values.yaml values.yaml a,b.txt",
		},
		{project.Input{Chart: "c.tgz"}, "c.tgz"},
		{project.Input{Chart: "c", Repo: "https://example.invalid", Values: []string{"values.yaml"}}, "values.yaml"},
	} {
		digest := func(dir, root string) string {
			test.in.Dir, test.in.Root = dir, root
			return sandboxtest.Must(project.Digest(project.Release{Input: test.in}))(t)
		}
		dir, repository := files.writeTo(t, t.TempDir()), t.TempDir()
		before := digest(dir, "")
		if digest(files.writeTo(t, filepath.Join(repository, "live")), repository) != before {
			t.Errorf("%v: the digest differs in a repository", test.in)
		}
		for name, text := range files {
			inputFiles{name: text + "# changed\n"}.writeTo(t, dir)
			if changed := digest(dir, "") != before; changed != slices.Contains(strings.Fields(test.reads), name) {
				t.Errorf("%v: an edit of %s changed the digest: %t", test.in, name, changed)
			}
			inputFiles{name: text}.writeTo(t, dir)
		}
	}
}

func TestDigestOfOptions(t *testing.T) {
	base := project.Release{Input: project.Input{Chart: "oci://example.invalid/shop", Version: "^1"}}
	// Clusters hold digests. With another one for the same input, an upgrade of Landfall would run every release again.
	const stored = "sha256:c845eec4ada0c0de1833f0af9ba70771eb60592c18745f32d849feb94bbcffa3"
	for want, edits := range map[bool][]func(*project.Release){
		false: {
			func(*project.Release) {},
			func(r *project.Release) {
				r.Message, r.Commit, r.Concurrency, r.DryRun, r.Rerun = "a", "b", 3, true, true
			},
			func(r *project.Release) {
				r.Needs, r.Repair, r.Line, r.Input.Dir = []string{"db"}, true, 7, "elsewhere"
			},
		},
		true: {
			func(r *project.Release) { r.Namespace = "other" },
			func(r *project.Release) { r.Input.Version = "^2" },
			func(r *project.Release) { r.Input.Set = []string{"a=b"} },
			func(r *project.Release) { r.Recreate = true },
			func(r *project.Release) { r.Timeout = "10m" },
			func(r *project.Release) { r.Checks = []rollout.Check{{HTTP: "http://web"}} },
		},
	} {
		for i, edit := range edits {
			release := base
			edit(&release)
			if got := sandboxtest.Must(project.Digest(release))(t); (got != stored) != want {
				t.Errorf("edit %d gave %s; want a change: %t", i, got, want)
			}
		}
	}
}
