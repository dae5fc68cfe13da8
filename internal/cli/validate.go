package cli

import (
	"errors"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/internal/cli/terminal"
	"github.com/landfall-dev/landfall/manifest"
)

type validation struct {
	Objects []*unstructured.Unstructured `json:"objects"`
	Errors  manifest.Errors              `json:"errors,omitempty"`
	// MoreErrors counts those that are not listed.
	MoreErrors int `json:"moreErrors,omitempty"`
}

func newValidate(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "validate (-f FILE | -k DIR)",
		Short:   "Check manifests without a cluster",
		Example: "  landfall validate -f k8s/\n  helm template shop ./chart | landfall validate -f -",
		Args:    cobra.NoArgs,
	}
	input, output := addInputFlags(cmd), addOutputFlag(cmd)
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
				document.Errors, document.MoreErrors = document.Errors[:listed], len(document.Errors)-listed
				return errors.Join(err, a.out.JSON(document))
			}
			return err
		case output.isJSON():
			for _, object := range objects {
				document.Objects = append(document.Objects, manifest.RedactObject(object.Unstructured))
			}
			return a.out.JSON(document)
		}
		a.out.Printf("%s %s, no errors\n", a.out.Paint(terminal.Good, "✓"), terminal.Plural(len(objects), "object"))
		return nil
	}
	return cmd
}
