package cli

import (
	"errors"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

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
		Use:     "validate (-f FILE | -k DIR)",
		Short:   "Check manifests without a cluster",
		Example: "  landfall validate -f k8s/\n  helm template shop ./chart | landfall validate -f -",
		Args:    cobra.NoArgs,
	}
	input := addInputFlags(cmd)
	output := addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		objects, err := a.read(cmd.Context(), input)
		if err == nil {
			err = validate(cmd.Context(), objects)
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
			for _, object := range objects {
				document.Objects = append(document.Objects, manifest.RedactObject(object.Unstructured))
			}
			return a.out.JSON(document)
		}
		a.out.Success(terminal.Plural(len(objects), "object") + ", no errors")
		return nil
	}
	return cmd
}
