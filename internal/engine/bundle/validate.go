package bundle

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/version"

	"github.com/landfall-dev/landfall/internal/base/interrupt"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// knownMinor is the Kubernetes release whose types manifest.Validate checks against.
const knownMinor = 37

// validate checks the objects offline, and leaves out the errors that this cluster may not agree with.
func validate(ctx context.Context, cluster *kube.Cluster, objects []manifest.Object, served servedKinds) manifest.Errors {
	var inputErrors manifest.Errors
	if !errors.As(interrupt.Do(ctx, func() error { return manifest.Validate(objects) }), &inputErrors) {
		return nil
	}
	isKnown := map[manifest.ID]bool{}
	for _, object := range objects {
		kind := served[object.GroupVersionKind()]
		isKnown[object.ID()] = kind.resource != nil || kind.definedInInput
	}
	serverKnowsMore := serverIsNewer(ctx, cluster)
	return slices.DeleteFunc(inputErrors, func(inputError *manifest.Error) bool {
		if inputError.Reason == manifest.ReasonUnknownField {
			return serverKnowsMore
		}
		return inputError.Reason != "" && isKnown[inputError.Object]
	})
}

func serverIsNewer(ctx context.Context, cluster *kube.Cluster) bool {
	var info version.Info
	body, err := cluster.REST().Get().AbsPath("/version").DoRaw(ctx)
	if err != nil || json.Unmarshal(body, &info) != nil {
		return false
	}
	server, err := utilversion.ParseGeneric(info.GitVersion)
	return err == nil && server.Minor() > knownMinor
}
