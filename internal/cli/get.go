package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/helm"
	"github.com/landfall-dev/landfall/internal/cli/terminal"
	"github.com/landfall-dev/landfall/manifest"
)

// printStored prints one part of a revision.
type printStored func(a *app, stored *graph.Stored, options graph.ReadOptions, asJSON bool) error

func newGet(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "get (values | manifest | notes) RELEASE",
		Short: "Print what a revision of a Landfall or Helm release was made from",
		Args:  cobra.ArbitraryArgs,
		RunE: func(*cobra.Command, []string) error {
			return usageErrorf("say what to get: values, manifest or notes, as in 'landfall get values RELEASE'")
		},
	}
	cmd.AddCommand(
		newGetPart(a, "values", "Print the values that were given for a release's chart", printValues),
		newGetPart(a, "manifest", "Print the objects and hooks of a release", printManifest),
		newGetPart(a, "notes", "Print the notes of a release's chart", printNotes),
	)
	return cmd
}

func newGetPart(a *app, part, short string, printPart printStored) *cobra.Command {
	cmd := &cobra.Command{
		Use:     part + " RELEASE",
		Short:   short,
		Example: fmt.Sprintf("  landfall get %s shop -n shop\n  landfall get %[1]s shop --revision 3 --show-secrets", part),
		Args:    cobra.ExactArgs(1),
	}
	var options graph.ReadOptions
	choice := addReleaseFlags(cmd)
	output := addOutputFlag(cmd)
	cmd.Flags().IntVar(&options.Revision, "revision", 0, "the `NUMBER` of the revision; by default the latest")
	cmd.Flags().BoolVar(&options.ShowSecrets, "show-secrets", false, "hide neither the chart's values nor those of Secrets")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := checkRevisionFlags(cmd, "revision"); err != nil {
			return err
		}
		cluster, err := a.connect(cmd.Context())
		if err != nil {
			return err
		}
		defer cluster.Close()
		stored, err := graph.Read(cmd.Context(), cluster, choice.ref(args[0]), options)
		if err != nil {
			return withChoices(err)
		}
		if options.Revision == 0 && !slices.Contains([]string{"healthy", "applied", string(helm.Deployed)}, stored.Status) {
			const format = "this is the latest revision, %d, whose status is %s; --revision chooses one from 'landfall history %s'"
			a.err.Warning(fmt.Sprintf(format, stored.Number, stored.Status, stored.Release))
		}
		return printPart(a, stored, options, output.isJSON())
	}
	return cmd
}

// checkRevisionFlags refuses a number that no revision has. A 0 is most likely the result of a script's arithmetic.
func checkRevisionFlags(cmd *cobra.Command, names ...string) error {
	for _, name := range names {
		if number, _ := cmd.Flags().GetInt(name); number < 1 && cmd.Flags().Changed(name) {
			return usageErrorf("--%s %d: revisions count from 1", name, number)
		}
	}
	return nil
}

func printValues(a *app, stored *graph.Stored, options graph.ReadOptions, asJSON bool) error {
	switch {
	case stored.Chart.Name == "":
		a.err.Line(fmt.Sprintf("revision %d of %s was not made from a chart, so it has no values", stored.Number, stored.Release))
	case len(stored.Values) > 0 && !options.ShowSecrets:
		defer a.err.Line("the values are hidden, since any of them may be a secret; --show-secrets prints them")
	}
	if asJSON {
		return a.out.JSON(stored.Values)
	}
	return terminal.PrintYAML(a.out, stored.Values)
}

func printManifest(a *app, stored *graph.Stored, options graph.ReadOptions, asJSON bool) error {
	defer a.err.Warnings(stored.Warnings)
	objects := []map[string]any{}
	for _, object := range slices.Concat(stored.Objects, stored.Hooks) {
		objects = append(objects, object.Object)
	}
	if !options.ShowSecrets && hasRedacted(objects) {
		defer a.err.Line(secretsHidden)
	}
	if asJSON {
		return a.out.JSON(map[string]any{"apiVersion": "v1", "kind": "List", "items": objects})
	}
	for _, object := range objects {
		a.out.Line("---")
		if err := terminal.PrintYAML(a.out, object); err != nil {
			return err
		}
	}
	return nil
}

func printNotes(a *app, stored *graph.Stored, options graph.ReadOptions, asJSON bool) error {
	if !options.ShowSecrets && hasRedacted(stored.Notes) {
		defer a.err.Line(secretsHidden)
	}
	switch {
	case asJSON:
		return a.out.JSON(map[string]string{"notes": stored.Notes})
	case stored.Notes == "":
		a.err.Line(fmt.Sprintf("revision %d of %s has no notes", stored.Number, stored.Release))
	}
	a.out.Lines(stored.Notes)
	return nil
}

const secretsHidden = "secret values are shown as " + manifest.Redacted + "; --show-secrets prints them"

func hasRedacted(shown any) bool { return strings.Contains(fmt.Sprint(shown), manifest.Redacted) }
