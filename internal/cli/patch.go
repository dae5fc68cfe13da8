package cli

import (
	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/internal/base/interrupt"
	"github.com/landfall-dev/landfall/internal/base/smallfile"
	"github.com/landfall-dev/landfall/rollout"
)

var patchTypes = map[string]types.PatchType{"strategic": types.StrategicMergePatchType, "merge": types.MergePatchType, "json": types.JSONPatchType}

func newPatch(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "patch KIND/NAME (-p PATCH | --patch-file FILE)",
		Short: "Patch an object, and follow the change",
		Example: `  landfall patch deployment/web -p '{"spec":{"minReadySeconds":10}}'` + "\n" +
			`  landfall patch deployment/web --type json -p '[{"op":"remove","path":"/spec/template/spec/affinity"}]'`,
		Args: cobra.RangeArgs(1, 2),
	}
	flags := addEditFlags(cmd)
	inline := cmd.Flags().StringP("patch", "p", "", "the patch, in JSON or YAML")
	file := cmd.Flags().String("patch-file", "", "a file that holds the patch")
	typeName := cmd.Flags().String("type", "strategic", "the type of patch: strategic, merge or json")
	cmd.MarkFlagsOneRequired("patch", "patch-file")
	cmd.MarkFlagsMutuallyExclusive("patch", "patch-file")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		patchType, known := patchTypes[*typeName]
		if !known {
			return usageErrorf("--type %q: want strategic, merge or json", *typeName)
		}
		patch := []byte(*inline)
		if *file != "" {
			if patch, err = interrupt.Run(cmd.Context(), func() ([]byte, error) { return smallfile.Read(*file) }); err == nil {
				patch, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), patch)
			}
			if err != nil {
				return usageErrorf("--patch-file: %w", err)
			}
		}
		cluster, id, err := a.connectTo(cmd.Context(), args)
		if err != nil {
			return err
		}
		return a.runEdit(flags, func(options rollout.Options) (*rollout.Result, error) {
			return rollout.Patch(cmd.Context(), cluster, id, patchType, patch, options)
		})
	}
	return cmd
}
