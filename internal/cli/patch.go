package cli

import (
	"context"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/base/interrupt"
	"github.com/landfall-dev/landfall/internal/base/smallfile"
)

var patchTypes = map[string]types.PatchType{
	"strategic": types.StrategicMergePatchType,
	"merge":     types.MergePatchType,
	"json":      types.JSONPatchType,
}

func newPatch(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "patch KIND/NAME (-p PATCH | --patch-file FILE)",
		Short: "Patch an object, and follow the change",
		Example: `  landfall patch deployment/web -p '{"spec":{"minReadySeconds":10}}'` + "\n" +
			`  landfall patch deployment/web --type json -p '[{"op":"remove","path":"/spec/template/spec/affinity"}]'`,
		Args: cobra.RangeArgs(1, 2),
	}
	var request op.Patch
	flags := addEditFlags(cmd, &request.Edit)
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
		request.Type = patchType
		request.Patch = []byte(*inline)
		if *file != "" {
			request.Patch, err = readPatchFile(cmd.Context(), *file)
			if err != nil {
				return usageErrorf("--patch-file: %w", err)
			}
		}
		return a.runEdit(cmd.Context(), flags, args, &request)
	}
	return cmd
}

// readPatchFile returns the file as UTF-8. It may be UTF-16 with a byte order mark, as PowerShell writes it.
func readPatchFile(ctx context.Context, path string) ([]byte, error) {
	content, err := interrupt.Run(ctx, func() ([]byte, error) { return smallfile.Read(path) })
	if err != nil {
		return nil, err
	}
	content, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	return content, err
}
