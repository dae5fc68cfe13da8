package cli

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/landfall-dev/landfall/chart"
	"github.com/landfall-dev/landfall/internal/app/op"
)

// chartFlags name a chart and its values. They are Helm's flags, except that Helm takes the chart as an argument.
type chartFlags struct {
	reference string
	options   chart.Options
	// dependent are the flags that mean nothing without --chart.
	dependent *pflag.FlagSet
}

// addChartInputFlags is addInputFlags for a command that also takes a chart.
func addChartInputFlags(cmd *cobra.Command) *inputFlags {
	input := addInputFlags(cmd)
	cmd.Flags().StringVar(&input.chart.reference, "chart", "",
		"a Helm `CHART`: a folder, an archive, a URL, oci://…, REPO/NAME, or a name in --repo")
	refuseRepeats(cmd, "chart")
	files := cmd.Flags().Lookup("filename")
	files.Usage += "; with --chart, a values file"

	options := &input.chart.options
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.StringVar(&options.Repo, "repo", "", "the `URL` of the chart's repository")
	flags.StringVar(&options.Version, "version", "", "the chart's `VERSION`, or a range such as ^1.2; by default the newest")
	flags.BoolVar(&options.PlainHTTP, "plain-http", false, "reach the chart's OCI registry without TLS")
	// The two names share one list, so that the files keep the order in which they were given.
	flags.Var(files.Value, "values", "a values `FILE` for the chart, the same as -f (repeatable)")
	flags.StringArrayVar(&options.Set, "set", nil, "set values of the chart, as `KEY=VALUE`,… (repeatable)")
	flags.StringArrayVar(&options.SetString, "set-string", nil, "set values that stay strings, as `KEY=VALUE`,… (repeatable)")
	flags.StringArrayVar(&options.SetJSON, "set-json", nil, "set values from JSON, as `KEY=JSON`,… (repeatable)")
	flags.StringArrayVar(&options.SetFile, "set-file", nil, "set values to the content of files, as `KEY=FILE`,… (repeatable)")
	flags.StringArrayVar(&options.SetLiteral, "set-literal", nil, "set one value to a string exactly as written, as `KEY=TEXT` (repeatable)")
	cmd.Flags().AddFlagSet(flags)
	input.chart.dependent = flags
	return input
}

func (input *inputFlags) isChart() bool { return input.chart.reference != "" }

// checkChartFlags refuses what does not go with --chart, and without --chart what needs it.
func (input *inputFlags) checkChartFlags(cmd *cobra.Command, options op.ReleaseOptions) error {
	dependent := firstChanged(input.chart.dependent)
	switch {
	case input.isChart() && input.kustomization != "":
		return usageErrorf("--chart cannot go with -k")
	case input.isChart() && input.recursive:
		return usageErrorf("--chart cannot go with -R: with a chart, -f names a values file")
	case input.isChart():
		return nil
	case cmd.Flags().Changed("chart"):
		return usageErrorf("--chart is empty")
	case dependent != "":
		return usageErrorf("--%s needs --chart CHART", dependent)
	case options.ReuseValues:
		return usageErrorf("--reuse-values needs --chart CHART")
	case !input.given():
		return usageErrorf("say what to read, with -f FILE, -k DIR or --chart CHART")
	}
	return nil
}

// checkChartRelease refuses a chart without a release.
func (input *inputFlags) checkChartRelease(release string) error {
	if input.isChart() && release == "" {
		return usageErrorf("--chart needs --release NAME, which the chart's templates see as .Release.Name")
	}
	return nil
}

// refuseCharts explains that a chart is not manifests. Reading it would give an error for each of its files.
func refuseCharts(paths []string) error {
	for _, path := range paths {
		if reference := chartAt(path); reference != "" {
			return usageErrorf("-f takes manifests, and this is a Helm chart; give it to apply, diff, render or validate as --chart %s", reference)
		}
	}
	return nil
}

// chartAt returns what --chart would take for a value of -f, or "" if that is not a chart.
func chartAt(path string) string {
	if strings.Contains(path, "://") {
		// The URL is not repeated, since it can hold a password or a token.
		if address, _, _ := strings.Cut(path, "?"); strings.HasPrefix(address, "oci://") || strings.HasSuffix(address, ".tgz") {
			return "URL"
		}
		return ""
	}
	if filepath.Base(path) == "Chart.yaml" {
		path = filepath.Dir(path)
	}
	if _, err := os.Stat(filepath.Join(path, "Chart.yaml")); err == nil || strings.HasSuffix(path, ".tgz") {
		return path
	}
	return ""
}
