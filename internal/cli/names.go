package cli

import (
	"context"
	"strings"

	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// resolveNames reads objects named as in kubectl: "deploy/web job/migrate", or "deployment web api".
func resolveNames(ctx context.Context, cluster *kube.Cluster, args []string) ([]manifest.ID, error) {
	if len(args) == 0 {
		return nil, usageErrorf("name an object, as in deployment/web")
	}
	sharedKind := ""
	if !strings.Contains(args[0], "/") {
		if len(args) == 1 {
			return nil, usageErrorf("%q does not name an object; write KIND/NAME, as in deployment/web", args[0])
		}
		sharedKind, args = args[0], args[1:]
	}
	ids := make([]manifest.ID, len(args))
	for i, arg := range args {
		kind, name, qualified := strings.Cut(arg, "/")
		if sharedKind != "" {
			kind, name = sharedKind, arg
		}
		if qualified == (sharedKind != "") || kind == "" || name == "" || strings.Contains(name, "/") {
			return nil, usageErrorf("%q does not name an object; write KIND/NAME for each, or one KIND and then names", arg)
		}
		resource, err := cluster.ResourceNamed(ctx, kind)
		if err != nil {
			return nil, err
		}
		ids[i] = resource.ID("", name)
	}
	return ids, nil
}

// resolveName reads the one object that args start with, and returns the arguments after it.
func resolveName(ctx context.Context, cluster *kube.Cluster, args []string) (manifest.ID, []string, error) {
	used := min(len(args), 2)
	if len(args) > 0 && strings.Contains(args[0], "/") {
		used = 1
	}
	ids, err := resolveNames(ctx, cluster, args[:used])
	if err != nil {
		return manifest.ID{}, nil, err
	}
	return ids[0], args[used:], nil
}
