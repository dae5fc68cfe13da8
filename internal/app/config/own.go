package config

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/landfall-dev/landfall/feed"
	"github.com/landfall-dev/landfall/internal/app/events/pipeline"
	"github.com/landfall-dev/landfall/internal/app/events/sink"
	"github.com/landfall-dev/landfall/internal/app/yamlfile"
	"github.com/landfall-dev/landfall/kube"
)

// Stdout is the URL, and the default name, of the sink that prints.
const Stdout = "stdout"

var validName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)

func (r *reader) readOwn(root *yaml.Node) {
	var f file
	if !r.Decode(root, &f, "") {
		return
	}
	r.config.Backlog = cmp.Or(int64(f.Backlog), r.config.Backlog)
	for i, entry := range f.Watches {
		r.readWatch(yamlfile.Descend(root, "watches", strconv.Itoa(i)), entry)
	}
	for i, entry := range f.Sinks {
		r.readSink(yamlfile.Descend(root, "sinks", strconv.Itoa(i)), entry)
	}
	for i, entry := range f.Syncs {
		r.readSync(yamlfile.Descend(root, "syncs", strconv.Itoa(i)), entry)
	}
}

func (r *reader) readWatch(node *yaml.Node, entry watchEntry) {
	if entry.Name != "" && !validName.MatchString(entry.Name) {
		r.Fail(yamlfile.Descend(node, "name"), "name: use letters, digits, dots, hyphens and underscores")
	}
	r.addWatch(node, pipeline.Watch{Options: feed.Options{
		Name: cmp.Or(entry.Name, entry.Kind), Kind: entry.Kind, Namespaces: entry.Namespaces,
		Selector: kube.Selector{Labels: entry.Labels, Fields: entry.Fields}, Prefix: entry.Prefix, About: entry.About,
		On: ParseTypes(entry.On), AfterStart: entry.AfterStart, CreatedBy: entry.CreatedBy, Where: entry.Where,
		Ignore: entry.Ignore, Bookkeeping: entry.Bookkeeping, RevealSecrets: entry.RevealSecrets,
	}})
}

// ParseTypes takes add, update and delete in any case. The feed refuses other words.
func ParseTypes(names []string) []feed.Type {
	var types []feed.Type
	for _, name := range names {
		types = append(types, feed.Type(strings.ToUpper(strings.TrimSpace(name))))
	}
	return types
}

func (r *reader) addWatch(node *yaml.Node, watch pipeline.Watch) {
	var bad *feed.OptionError
	if errors.As(watch.Validate(), &bad) {
		r.Fail(yamlfile.Descend(node, bad.Option), "%v", bad)
	} else if r.hasWatch(watch.Name) {
		r.Fail(node, "two watches are named %s; give each a name of its own", watch.Name)
	}
	r.config.Watches = append(r.config.Watches, watch)
}

func (r *reader) hasWatch(name string) bool {
	return slices.ContainsFunc(r.config.Watches, func(w pipeline.Watch) bool { return w.Name == name })
}

func (r *reader) readSink(node *yaml.Node, entry sinkEntry) {
	errorsBefore := len(r.Errors)
	options := sink.Options{
		URL: r.Resolve(node, entry.URL, "url"), Secret: r.Resolve(node, entry.Secret, "secret"), Token: r.Resolve(node, entry.Token, "token"),
		Username: r.Resolve(node, entry.Username, "username"), Password: r.Resolve(node, entry.Password, "password"),
		Headers: map[string]string{}, Credentials: r.Beside(entry.Credentials), SASL: entry.SASL, Timeout: entry.Timeout,
	}
	for name, value := range entry.Headers {
		options.Headers[name] = r.Resolve(node, value, "headers", name)
	}
	if entry.TLS != nil {
		options.TLS = &sink.TLS{CA: r.Beside(entry.TLS.CA), Cert: r.Beside(entry.TLS.Cert), Key: r.Beside(entry.TLS.Key)}
	}
	r.checkSink(node, entry)
	if len(r.Errors) > errorsBefore {
		return
	}
	target, err := OpenTarget(options, r.stdout)
	if err != nil {
		r.Fail(node, "sink: %v", err)
		return
	}
	target.Name = cmp.Or(entry.Name, target.Name)
	target.Watches = entry.Watches
	target.Appended = entry.Jobs
	target.Argo = entry.Format == "argo" || entry.Format == "" && r.config.Argo
	if !target.Local {
		target.Parallel = cmp.Or(entry.Parallel, target.Parallel)
	}
	if slices.ContainsFunc(r.config.Targets, func(t pipeline.Target) bool { return t.Name == target.Name }) {
		r.Fail(node, "two sinks are named %s; give each a name of its own", target.Name)
	}
	r.config.Targets = append(r.config.Targets, target)
}

func (r *reader) checkSink(node *yaml.Node, entry sinkEntry) {
	if entry.Name != "" && !validName.MatchString(entry.Name) {
		r.Fail(yamlfile.Descend(node, "name"), "name: use letters, digits, dots, hyphens and underscores")
	}
	if entry.URL == (yamlfile.Credential{}) {
		r.Fail(node, "the sink has no url")
	}
	if entry.Format != "" && entry.Format != "landfall" && entry.Format != "argo" {
		r.Fail(yamlfile.Descend(node, "format"), "format: %q is not landfall or argo", entry.Format)
	}
	if yamlfile.Child(node, "parallel") != nil && (entry.Parallel < 1 || entry.Parallel > 256) {
		r.Fail(yamlfile.Descend(node, "parallel"), "parallel: must be from 1 to 256")
	}
	if entry.Timeout < 0 {
		r.Fail(yamlfile.Descend(node, "timeout"), "timeout: cannot be negative")
	}
	for i, name := range entry.Watches {
		if !r.hasWatch(name) {
			r.Fail(yamlfile.Descend(node, "watches", strconv.Itoa(i)), "watches: there is no watch named %q", name)
		}
	}
}

// OpenTarget opens the sink that a URL names, under its default name.
func OpenTarget(options sink.Options, stdout sink.Sink) (pipeline.Target, error) {
	if options.URL == Stdout {
		return pipeline.Target{Name: Stdout, Sink: stdout, Local: true}, nil
	}
	remote, err := sink.Open(options)
	if err != nil {
		return pipeline.Target{}, err
	}
	return pipeline.Target{Name: remote.Name, Sink: remote, Parallel: remote.Parallel}, nil
}
