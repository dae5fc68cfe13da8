package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/rollout"
)

func newSet(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set",
		Short: "Change a part of a workload",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return usageErrorf("say what to set, as in: set image deployment/web app=shop/web:2")
		},
	}
	cmd.AddCommand(newSetImage(a))
	return cmd
}

func newSetImage(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "image KIND/NAME (CONTAINER=IMAGE... | IMAGE...)",
		Short: "Change a workload's images, and follow the rollout",
		Long: "Change the images of a Deployment, StatefulSet, DaemonSet, CronJob or Pod, and follow the rollout.\n\n" +
			"CONTAINER may be an init container, or * for all. Images without names go to the containers in order.",
		Example: "  landfall set image deployment/web app=shop/web:2 --rollback-on-failure\n  landfall set image cronjob/report shop/report:7",
		Args:    cobra.MinimumNArgs(2),
	}
	var request op.SetImage
	flags := addEditFlags(cmd, &request.Edit)
	addCanaryFlag(cmd, &request.FollowOptions)
	remote := addRemoteFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		images, name, err := parseImages(args)
		if err != nil {
			return err
		}
		request.Images = images
		if remote.given() {
			return a.setImageRemotely(cmd.Context(), remote, flags, name, &request)
		}
		return a.runEdit(cmd.Context(), flags, name, &request)
	}
	return cmd
}

// parseImages splits the arguments of set image into the images and the one or two that name the workload.
func parseImages(args []string) (images []rollout.Image, name []string, err error) {
	used := 2
	if strings.Contains(args[0], "/") {
		used = 1
	}
	if len(args) == used {
		return nil, nil, usageErrorf("name a workload and then its images, as in deployment/web app=shop/web:2")
	}
	for _, arg := range args[used:] {
		container, image, named := strings.Cut(arg, "=")
		if !named {
			container, image = "", arg
		} else if container == "" {
			return nil, nil, usageErrorf("%q names no container; write CONTAINER=IMAGE", arg)
		}
		images = append(images, rollout.Image{Container: container, Image: image})
	}
	return images, args[:used], nil
}
