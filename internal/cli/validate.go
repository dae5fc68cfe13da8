package cli

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/base/interrupt"
	"github.com/landfall-dev/landfall/internal/cli/terminal"
	"github.com/landfall-dev/landfall/manifest"
)

// validation is what validate prints with -o json.
type validation struct {
	Objects []*unstructured.Unstructured `json:"objects"`
	Errors  manifest.Errors              `json:"errors,omitempty"`
	// MoreErrors counts the errors that are not listed.
	MoreErrors int `json:"moreErrors,omitempty"`
}

func newValidate(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "validate (-f FILE | -k DIR | --chart CHART)",
		Short:   "Check manifests or a Helm chart without a cluster",
		Example: "  landfall validate -f k8s/\n  landfall validate --chart ./chart -f prod.yaml",
		Args:    cobra.NoArgs,
	}
	var request op.Render
	input := addChartInputFlags(cmd)
	addReleaseNameFlag(cmd, &request.Release)
	addHooksFlag(cmd, &request.Hooks)
	output := addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := cmp.Or(checkReleaseFlag(cmd, request.Release), input.checkChartFlags(cmd, request.ReleaseOptions)); err != nil {
			return err
		}
		rendering, err := a.renderOffline(cmd.Context(), input, request)
		if err == nil {
			err = interrupt.Do(cmd.Context(), rendering.Validate)
		}
		document := validation{Objects: []*unstructured.Unstructured{}}
		switch {
		case err != nil:
			if output.isJSON() && errors.As(err, &document.Errors) {
				listed := min(len(document.Errors), manifest.MaxListed)
				document.MoreErrors = len(document.Errors) - listed
				document.Errors = document.Errors[:listed]
				return errors.Join(err, a.out.JSON(document))
			}
			return err
		case output.isJSON():
			// Plain manifests keep all but their Secrets' own values, since whoever names the files can read them,
			// unless they are encrypted.
			if input.isChart() || rendering.HasDecrypted() {
				rendering.Conceal()
			}
			for _, object := range rendering.Objects {
				document.Objects = append(document.Objects, manifest.RedactObject(object.Unstructured))
			}
			return a.out.JSON(document)
		}
		a.out.Success(terminal.Plural(len(rendering.Objects), "object") + ", no errors")
		return nil
	}
	return cmd
}
