package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/landfall-dev/landfall/feed"
	"github.com/landfall-dev/landfall/internal/app/config"
	"github.com/landfall-dev/landfall/internal/app/events/pipeline"
	"github.com/landfall-dev/landfall/internal/app/events/sink"
	"github.com/landfall-dev/landfall/internal/base/interrupt"
	"github.com/landfall-dev/landfall/internal/base/smallfile"
	"github.com/landfall-dev/landfall/internal/cli/terminal"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/kube"
)

const webhookSecretVariable = "LANDFALL_WEBHOOK_SECRET"

type watchFlags struct {
	options                feed.Options
	kinds, on, sinks       []string
	allNamespaces, schema  bool
	file, state, createdBy string
	format, backlog        string
	metrics                string
	output                 *outputFlag
}

// filterFlags are the flags that cannot go with -f, because the config file says what to watch.
var filterFlags = []string{
	"all-namespaces", "selector", "field-selector", "prefix", "about", "on", "where", "after-start", "created-by",
	"ignore", "bookkeeping", "reveal-secrets",
}

func addWatchFlags(cmd *cobra.Command) *watchFlags {
	f := &watchFlags{output: addOutputFlag(cmd)}
	flags := cmd.Flags()
	flags.StringVarP(&f.file, "filename", "f", "", "a config file or Argo Events' EventSources, or - for standard input")
	flags.BoolVarP(&f.allNamespaces, "all-namespaces", "A", false, "watch all namespaces; -n takes several, with commas")
	flags.StringVarP(&f.options.Selector.Labels, "selector", "l", "", "only objects that match a label selector")
	flags.StringVar(&f.options.Selector.Fields, "field-selector", "", "only objects that match a field selector")
	flags.StringVar(&f.options.Prefix, "prefix", "", "only objects whose name starts so")
	flags.StringVar(&f.options.About, "about", "", "only Kubernetes Events about objects that match a label `selector`")
	flags.StringSliceVar(&f.on, "on", nil, "only these types of change: add, update, delete")
	flags.StringVar(&f.options.Where, "where", "", "only changes that meet a `CEL` condition over object, oldObject and type")
	flags.BoolVar(&f.options.AfterStart, "after-start", false, "do not report the objects that exist at the first start")
	flags.StringVar(&f.createdBy, "created-by", "", "only objects created at or before a `time`, such as 2026-01-31T12:00:00Z")
	flags.StringArrayVar(&f.options.Ignore, "ignore", nil, "a JSON `pointer` whose changes do not count, such as /status (repeatable)")
	flags.BoolVar(&f.options.Bookkeeping, "bookkeeping", false, "report changes to resourceVersion, managedFields and heartbeats too")
	flags.BoolVar(&f.options.RevealSecrets, "reveal-secrets", false, "leave the values in Secrets, in events and in the state folder")
	flags.StringVar(&f.state, "state", "", "a `folder` to keep state in, so that a restart goes on where this run stops")
	flags.StringArrayVar(&f.sinks, "sink", nil, "a `URL` to send events to: http(s)://, nats://, kafka:// or stdout (repeatable)")
	flags.StringVar(&f.format, "format", "", "the format of events: landfall, or argo, which is the default for EventSources")
	flags.StringVar(&f.backlog, "backlog", "", "the `size` on disk that a sink's backlog may reach before the watches pause (default 1Gi)")
	flags.StringVar(&f.metrics, "metrics", "", "an `address` to serve Prometheus metrics on, such as 127.0.0.1:9090")
	flags.BoolVar(&f.schema, "schema", false, "print the JSON Schema of the config file")
	refuseRepeats(cmd, "filename", "selector", "field-selector", "prefix", "about", "where")
	_ = cmd.MarkFlagFilename("filename", "yaml", "yml", "json")
	_ = cmd.MarkFlagDirname("state")
	return f
}

// plan checks all that can be checked without a cluster, and opens the sinks.
func (f *watchFlags) plan(a *app, cmd *cobra.Command, args []string) (*config.Config, error) {
	if f.format != "" && f.format != "landfall" && f.format != "argo" {
		return nil, usageErrorf("--format %q: want landfall or argo", f.format)
	}
	printer := terminal.NewChangePrinter(a.out, f.output.isJSON())
	plan := &config.Config{}
	var err error
	if f.file == "" {
		err = f.readFilters(a, args)
	} else {
		plan, err = interrupt.Run(cmd.Context(), func() (*config.Config, error) { return f.readFile(a, cmd, args, printer) })
	}
	if err != nil {
		return nil, err
	}
	if err := f.addSinks(a, plan, printer); err != nil {
		plan.Close()
		return nil, err
	}
	return plan, nil
}

func (f *watchFlags) readFilters(a *app, args []string) error {
	if len(args) != 1 {
		return usageErrorf("name the kinds to watch, as in 'landfall watch deploy,pods', or give -f CONFIG; " +
			"to watch one object, add --field-selector metadata.name=NAME")
	}
	f.kinds = strings.Split(args[0], ",")
	f.options.On = config.ParseTypes(f.on)
	if namespaces := a.namespaceFlag(); namespaces != "" && !f.allNamespaces {
		f.options.Namespaces = strings.Split(namespaces, ",")
	}
	if f.createdBy != "" {
		var err error
		f.options.CreatedBy, err = time.Parse(time.RFC3339, f.createdBy)
		if err != nil {
			return usageErrorf("--created-by %q: want a time such as 2026-01-31T12:00:00Z", f.createdBy)
		}
	}
	flagOf := map[string]string{"kind": "KIND", "namespaces": "-n", "labels": "--selector", "fields": "--field-selector"}
	for _, kind := range f.kinds {
		f.options.Kind = kind
		if bad, ok := errors.AsType[*feed.OptionError](f.options.Validate()); ok {
			return usageErrorf("%s: %v", cmp.Or(flagOf[bad.Option], "--"+bad.Option), bad.Err)
		}
	}
	return nil
}

func (f *watchFlags) readFile(a *app, cmd *cobra.Command, args []string, stdout sink.Sink) (plan *config.Config, err error) {
	if len(args) > 0 {
		return nil, usageErrorf("give kinds or -f, not both")
	}
	for _, name := range append(filterFlags, "namespace") {
		if cmd.Flags().Changed(name) {
			return nil, usageErrorf("--%s does not go with -f: the file says what to watch", name)
		}
	}
	if f.file != "-" {
		plan, err = config.Load(f.file, stdout)
	} else if data, readErr := smallfile.ReadAll(a.in); readErr != nil {
		return nil, usageErrorf("read standard input: %v", readErr)
	} else {
		plan, err = config.Parse("stdin", data, stdout)
	}
	if err != nil {
		return nil, err
	}
	for _, warning := range plan.Warnings {
		a.err.Warning(warning.Error())
	}
	if plan.HasSyncs() {
		a.err.Warning(f.file + " lists syncs, which watch does not run; 'landfall agent --config' does")
	}
	if len(plan.Watches) == 0 {
		plan.Close()
		return nil, usageErrorf("%s names nothing to watch", f.file)
	}
	return plan, nil
}

func (f *watchFlags) addSinks(a *app, plan *config.Config, stdout sink.Sink) (err error) {
	if f.backlog != "" {
		plan.Backlog, err = config.ParseSize(f.backlog)
		if err != nil {
			return usageErrorf("--backlog %v", err)
		}
	}
	urls := f.sinks
	prints := slices.Contains(urls, config.Stdout) || slices.ContainsFunc(plan.Targets, func(t pipeline.Target) bool { return t.Local })
	hasNoSink := len(urls)+len(plan.Targets) == 0
	if !prints && (hasNoSink || f.output.isJSON()) {
		urls = append(urls, config.Stdout)
	}
	for i, url := range urls {
		options := sink.Options{URL: url}
		if strings.HasPrefix(strings.ToLower(url), "http") {
			options.Secret = strings.TrimSpace(os.Getenv(webhookSecretVariable))
			if options.Secret == "" {
				a.err.Warning("webhook requests are not signed: " + webhookSecretVariable + " is not set")
			}
		}
		target, err := config.OpenTarget(options, stdout)
		if err != nil {
			return usageErrorf("--sink number %d: %v", i+1, err) // the URL may hold a password
		}
		target.Argo = plan.Argo
		plan.Targets = append(plan.Targets, target)
	}
	for i := range plan.Targets {
		if f.format != "" {
			plan.Targets[i].Argo = f.format == "argo"
		}
	}
	return nil
}

// watches returns one watch for each kind. The watches have no name, so their saved state is found by the kind that they
// resolve to: "watch cm" goes on where "watch configmaps" stopped.
func (f *watchFlags) watches(ctx context.Context, cluster *kube.Cluster) []pipeline.Watch {
	var watches []pipeline.Watch
	seen := map[string]bool{}
	isEvent := func(kind string) bool {
		resource, err := cluster.ResourceNamed(ctx, kind)
		return err == nil && resource.Kind == kinds.Event.Kind // of the core group or of events.k8s.io
	}
	// --about applies only to the Events among the kinds. If there are none, it is left set, so that the feed refuses it.
	narrowsEvents := f.options.About != "" && slices.ContainsFunc(f.kinds, isEvent)
	for _, kind := range f.kinds {
		key := strings.ToLower(kind)
		options := f.options
		options.Kind = kind
		if len(options.Namespaces) == 0 && !f.allNamespaces {
			options.Namespaces = []string{cluster.Namespace()}
		}
		if resource, err := cluster.ResourceNamed(ctx, kind); err == nil {
			key = resource.GroupKind().String()
		}
		if narrowsEvents && !isEvent(kind) {
			options.About = ""
		}
		if !seen[key] {
			seen[key] = true
			watches = append(watches, pipeline.Watch{Options: options})
		}
	}
	return watches
}
