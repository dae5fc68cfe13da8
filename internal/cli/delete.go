package cli

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

var cascades = map[string]metav1.DeletionPropagation{
	"":           "",
	"foreground": metav1.DeletePropagationForeground,
	"background": metav1.DeletePropagationBackground,
	"orphan":     metav1.DeletePropagationOrphan,
}

type deleteFlags struct {
	input             *inputFlags
	follow            *followFlags
	output            *outputFlag
	selector, cascade string
	gracePeriod       int64
	options           op.ChangeOptions
	release           string
	deleteData        bool
	keepObjects       bool
	noHooks           bool
}

func newDelete(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "delete (--release NAME | KIND/NAME... | KIND -l SELECTOR | -f FILE | -k DIR)",
		Short:   "Delete a release or objects, and wait until they are gone",
		Example: "  landfall delete --release shop\n  landfall delete job/migrate\n  landfall delete pods -l app=web\n  landfall delete -f k8s/",
	}
	flags := &deleteFlags{input: addInputFlags(cmd), output: addOutputFlag(cmd)}
	flags.follow = addFollowFlags(cmd, &flags.options)
	addDryRunFlag(cmd, &flags.options.DryRun, "show what would be deleted, and delete nothing")
	cmd.Flags().StringVarP(&flags.selector, "selector", "l", "", "delete the objects of KIND that have these labels")
	refuseRepeats(cmd, "selector")
	cmd.Flags().StringVar(&flags.cascade, "cascade", "",
		"what becomes of dependents: foreground, background or orphan (default foreground for a workload)")
	cmd.Flags().Int64Var(&flags.gracePeriod, "grace-period", -1, "`seconds` for a pod to shut down; -1 for its own")
	cmd.Flags().Bool("ignore-not-found", true, "accepted for kubectl's sake; what is gone already is never an error")
	for _, name := range []string{"patience", "settle", "max-restarts", "healthy-when", "health-rules", "ignore-not-found"} {
		_ = cmd.Flags().MarkHidden(name)
	}
	cmd.Flags().StringVar(&flags.release, "release", "", "the `NAME` of a release to delete, with its record")
	cmd.Flags().BoolVar(&flags.deleteData, "delete-data", false, "also delete the release's claims, volumes, Namespaces and CRDs")
	cmd.Flags().BoolVar(&flags.keepObjects, "keep-objects", false, "delete only the release's record, and leave its objects as they are")
	cmd.Flags().BoolVar(&flags.noHooks, "no-hooks", false, "run none of the release's delete hooks")
	for _, other := range []string{"filename", "kustomize", "selector", "cascade", "grace-period"} {
		cmd.MarkFlagsMutuallyExclusive("release", other)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := checkReleaseFlag(cmd, flags.release, "delete-data", "keep-objects", "no-hooks"); err != nil {
			return err
		}
		if flags.release != "" {
			return a.deleteRelease(cmd.Context(), flags, args)
		}
		namesOneKind := len(args) == 1 && !strings.Contains(args[0], "/")
		if cmd.Flags().Changed("selector") && (flags.selector == "" || !namesOneKind) {
			return usageErrorf("-l takes a selector that is not empty, and one kind, as in: delete pods -l app=web")
		}
		// kubectl reads "all" and "deploy,pods" as several kinds. Here each would be taken for one kind that is gone,
		// and the command would succeed without deleting anything.
		hasList := slices.ContainsFunc(args, func(arg string) bool { return strings.Contains(arg, ",") })
		if hasList || len(args) > 0 && args[0] == "all" {
			return usageErrorf("name one kind at a time, or KIND/NAME for each object")
		}
		return a.deleteObjects(cmd.Context(), flags, args)
	}
	return cmd
}

func (a *app) deleteRelease(ctx context.Context, flags *deleteFlags, args []string) error {
	if len(args) > 0 {
		return usageErrorf("--release deletes the whole release, and takes no object names")
	}
	if err := flags.follow.parse(); err != nil {
		return err
	}
	request := op.Delete{
		Release: flags.release, DeleteData: flags.deleteData, KeepObjects: flags.keepObjects, NoHooks: flags.noHooks,
		ChangeOptions: flags.options,
	}
	if err := validateRequest(request); err != nil {
		return err
	}
	cluster, err := a.connect(ctx)
	if err != nil {
		return err
	}
	return a.runRequest(ctx, cluster, flags.output, request)
}

// objectsRequest returns the request that the flags ask for, as yet without its objects.
func (f *deleteFlags) objectsRequest() (op.DeleteObjects, error) {
	propagation, known := cascades[f.cascade]
	if !known {
		return op.DeleteObjects{}, usageErrorf("--cascade %q: want foreground, background or orphan", f.cascade)
	}
	if err := f.follow.parse(); err != nil {
		return op.DeleteObjects{}, err
	}
	request := op.DeleteObjects{Propagation: propagation, ChangeOptions: f.options}
	if f.gracePeriod >= 0 {
		// As in kubectl without --force, 0 becomes 1: at 0, the pod's name would be free while it still runs.
		request.GracePeriod = new(max(f.gracePeriod, 1))
	}
	return request, nil
}

func (a *app) deleteObjects(ctx context.Context, flags *deleteFlags, args []string) error {
	request, err := flags.objectsRequest()
	if err != nil {
		return err
	}
	switch {
	case flags.input.given() == (len(args) > 0):
		return usageErrorf("name the objects to delete, as in job/migrate, or give their files with -f, but not both")
	case flags.input.given():
		objects, err := a.read(ctx, flags.input)
		if err != nil {
			return err
		}
		for _, object := range objects {
			request.Objects = append(request.Objects, object.ID())
		}
	}
	cluster, err := a.connect(ctx)
	if err != nil {
		return err
	}
	return a.runChange(flags.output, func(progress op.Progress) (*rollout.Result, error) {
		var err error
		if flags.selector != "" {
			request.Selector = flags.selector
			request.Kind, err = kindToDelete(ctx, cluster, args[0], progress)
		} else if len(args) > 0 {
			request.Objects, err = namesToDelete(ctx, cluster, args, progress)
		}
		if err != nil {
			return nil, err
		}
		return request.Run(ctx, cluster, progress)
	})
}

// kindToDelete returns the empty kind if the cluster does not have the kind, so that nothing is deleted.
func kindToDelete(ctx context.Context, cluster *kube.Cluster, kind string, progress op.Progress) (schema.GroupKind, error) {
	resource, err := cluster.ResourceNamed(ctx, kind)
	if errors.Is(err, kube.ErrUnknownKind) {
		if err := checkOtherVersions(ctx, cluster, kind); err != nil {
			return schema.GroupKind{}, err
		}
		progress(kindIsGone(err))
		return schema.GroupKind{}, nil
	}
	if err != nil {
		return schema.GroupKind{}, err
	}
	return resource.GroupKind(), nil
}

// namesToDelete resolves the names in args. It leaves out the objects of a kind that the cluster does not have.
func namesToDelete(ctx context.Context, cluster *kube.Cluster, args []string, progress op.Progress) ([]manifest.ID, error) {
	groups := [][]string{args}
	if strings.Contains(args[0], "/") {
		groups = slices.Collect(slices.Chunk(args, 1))
	}
	var ids []manifest.ID
	for _, group := range groups {
		named, err := resolveNames(ctx, cluster, group)
		if errors.Is(err, kube.ErrUnknownKind) {
			kind, _, _ := strings.Cut(group[0], "/")
			if err := checkOtherVersions(ctx, cluster, kind); err != nil {
				return nil, err
			}
			progress(kindIsGone(err))
		} else if err != nil {
			return nil, err
		}
		ids = append(ids, named...)
	}
	return ids, nil
}

// checkOtherVersions refuses a name such as cronjobs.v1beta1.batch if the cluster has the kind in another version.
// Its objects still exist, so the kind must not be reported as gone.
func checkOtherVersions(ctx context.Context, cluster *kube.Cluster, kind string) error {
	versioned, _ := schema.ParseResourceArg(kind)
	if versioned == nil {
		return nil
	}
	resource, err := cluster.ResourceNamed(ctx, versioned.GroupResource().String())
	switch {
	case errors.Is(err, kube.ErrUnknownKind):
		return nil
	case err != nil:
		return err
	case resource.Group != versioned.Group:
		return nil
	}
	return usageErrorf("the cluster does not serve %s, but has that kind as %s; name it without the version", kind, resource.GroupVersion())
}

// kindIsGone is a warning, because a kind that is gone cannot be told from one that is mistyped.
func kindIsGone(err error) rollout.Event {
	return rollout.Event{Type: rollout.EventWarning, Message: err.Error() + ", so there is nothing of it to delete"}
}
