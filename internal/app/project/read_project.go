package project

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/landfall-dev/landfall/internal/app/notify"
	"github.com/landfall-dev/landfall/internal/app/yamlfile"
	"github.com/landfall-dev/landfall/internal/engine"
)

var (
	projectKeys     = []string{"$schema", "releases", "environments", "notify"}
	environmentKeys = []string{"contexts", "branch", "after", "soak", "releases"}

	environmentName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$`)
	// badBranch has the rules of git check-ref-format.
	badBranch = regexp.MustCompile(`[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|(^|/)\.|\.lock(/|$)|^[-/]|[/.]$|^@$`)
)

// releases are the file's own, before an environment changes them.
type releases struct {
	names  []string
	layers map[string]layer
}

func (r *reader) readProject(root *yaml.Node) *Project {
	p := &Project{File: r.Path}
	sections := map[string]*yaml.Node{}
	for key, value := range r.pairs(root, "the file") {
		// As in Compose, a key that starts with "x-" is a place for anchors.
		if !slices.Contains(projectKeys, key.Value) && !strings.HasPrefix(key.Value, "x-") {
			r.fail(key, "unknown key %q%s", key.Value, r.suggest(key.Value, projectKeys[1:]))
		}
		if !isNull(value) {
			sections[key.Value] = value
		}
	}
	own := r.readReleases(sections["releases"])
	if len(own.names) == 0 && len(r.Errors) == 0 {
		r.fail(yamlfile.Descend(root, "releases"), `the file has no releases; write "releases:" and under it a name for each`)
	}
	if node := sections["environments"]; node != nil {
		p.Environments = r.readEnvironments(node, own)
	}
	if len(p.Environments) == 0 {
		p.Environments = []Environment{{Releases: r.place(own, nil, "")}}
	}
	if node := sections["notify"]; node != nil {
		p.Notify = r.readNotify(node)
	}
	p.ListFiles = r.listFiles
	return p
}

func (r *reader) readReleases(node *yaml.Node) releases {
	own := releases{layers: map[string]layer{}}
	if node == nil {
		return own
	}
	if node.Kind == yaml.SequenceNode {
		r.fail(node, `releases must be a map with each release's name as a key, as in "web: {files: [k8s/]}"`)
		return own
	}
	for name, value := range r.pairs(node, "releases") {
		if err := engine.CheckName(name.Value); err != nil {
			_, reason, _ := strings.Cut(err.Error(), ": ")
			r.fail(name, "%s", reason)
			continue
		}
		own.names = append(own.names, name.Value)
		own.layers[name.Value] = r.readLayer(name, value)
	}
	return own
}

func (r *reader) readEnvironments(node *yaml.Node, own releases) []Environment {
	var (
		environments []Environment
		names        []string
	)
	after := map[string][]*yaml.Node{}
	for name, value := range r.pairs(node, "environments") {
		if count := len(names) + 1; count > mostEnvironments || count*len(own.names) > mostPlacements {
			r.fail(name, "the file is over the limit of %d environments, or of %d releases in all of them", mostEnvironments, mostPlacements)
			return environments
		}
		if !environmentName.MatchString(name.Value) {
			r.fail(name, "%q cannot name an environment: use at most 63 letters, digits, '.', '-' and '_'", name.Value)
			continue
		}
		environment := r.readEnvironment(name.Value, value, own)
		if environment.After != "" {
			after[name.Value] = []*yaml.Node{yamlfile.Child(value, "after")}
		}
		environments, names = append(environments, environment), append(names, name.Value)
	}
	r.order(names, after, "after", "environment")
	return environments
}

func (r *reader) readEnvironment(name string, node *yaml.Node, own releases) Environment {
	environment := Environment{Name: name}
	upper := map[string]layer{}
	for key, value := range r.pairs(node, "environment "+name) {
		switch key.Value {
		case "contexts":
			environment.Contexts, environment.ContextsLine = r.readContexts(value), value.Line
		case "branch":
			environment.Branch = r.text(value, "branch")
			if badBranch.MatchString(environment.Branch) {
				r.fail(value, "branch: %q cannot name a Git branch", environment.Branch)
			}
		case "after":
			environment.After = r.text(value, "after")
		case "soak":
			environment.Soak, _ = r.duration(value, "soak")
			if yamlfile.Child(node, "after") == nil {
				r.fail(key, "soak needs after, which names the environment that a commit soaks in")
			}
		case "releases":
			for release, keys := range r.pairs(value, "releases") {
				upper[release.Value] = r.readLayer(release, keys)
				if _, isKnown := own.layers[release.Value]; !isKnown {
					r.fail(release, "there is no release %q under the file's own releases%s", release.Value, r.suggest(release.Value, own.names))
				}
			}
		default:
			advice := r.suggest(key.Value, environmentKeys)
			if releaseKeys()[key.Value] != nil {
				advice = `; give it to each release, under the environment's "releases"`
			}
			r.fail(key, "unknown key %q in environment %s%s", key.Value, name, advice)
		}
	}
	environment.Releases = r.place(own, upper, name)
	return environment
}

func (r *reader) readContexts(node *yaml.Node) []string {
	contexts := r.texts(node, "contexts")
	if len(items(node)) == 0 {
		r.fail(node, "contexts is empty; leave it out to use the current context")
	}
	if sorted := slices.Sorted(slices.Values(contexts)); len(slices.Compact(sorted)) < len(contexts) {
		r.fail(node, "contexts names a context twice")
	}
	return contexts
}

// place returns the releases as an environment has them, each after those that it needs.
func (r *reader) place(own releases, upper map[string]layer, environment string) []Release {
	built := map[string]Release{}
	needs := map[string][]*yaml.Node{}
	for _, name := range own.names {
		merged := own.layers[name]
		if changes, isChanged := upper[name]; isChanged {
			merged = merged.under(changes)
		}
		built[name] = r.build(merged, environment)
		if merged.has("needs") {
			needs[name] = items(merged.keys["needs"].node)
		}
	}
	ordered := make([]Release, 0, len(built))
	for _, name := range r.order(own.names, needs, "needs", "release") {
		ordered = append(ordered, built[name])
	}
	return ordered
}

func (r *reader) readNotify(node *yaml.Node) []notify.Receiver {
	var receivers []notify.Receiver
	for _, item := range items(node) {
		var receiver notify.Receiver
		if !r.Decode(item, &receiver, "notify") {
			continue
		}
		if err := receiver.Validate(); err != nil {
			r.fail(item, "notify: %v", err)
		}
		receivers = append(receivers, receiver)
	}
	return receivers
}
