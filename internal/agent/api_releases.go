package agent

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/landfall-dev/landfall/graph"
)

type releasesRequest struct {
	Namespace string `query:"namespace" pattern:"^[a-z0-9-]{1,63}$" doc:"By default, all."`
}

// ReleasePath is exported only because huma skips the fields of an unexported embedded type.
type ReleasePath struct {
	Namespace string `path:"namespace" pattern:"^[a-z0-9-]{1,63}$"`
	Name      string `path:"name" pattern:"^[a-z0-9][a-z0-9.-]{0,252}$"`
	Tool      string `query:"tool" enum:"landfall,helm" doc:"Chooses between two releases of one name."`
}

func (p ReleasePath) ref() graph.Ref {
	return graph.Ref{Namespace: p.Namespace, Name: p.Name, Tool: graph.Tool(p.Tool)}
}

type graphRequest struct {
	ReleasePath
	Drift bool `query:"drift" doc:"Also compare the objects with the manifest."`
}

type revisionList struct {
	Revisions []graph.HistoryEntry `json:"revisions"`
}

type objectRequest struct {
	Namespace string `query:"namespace" pattern:"^[a-z0-9-]{1,63}$" doc:"\"default\" by default."`
	Kind      string `path:"kind" doc:"As for kubectl: deployment, or deployments.apps."`
	Name      string `path:"name"`
}

func (a *Agent) addReleaseRoutes(api huma.API) {
	route(api, huma.Operation{
		OperationID: "list-releases", Method: http.MethodGet, Path: "/releases",
		Summary: "List Landfall's and Helm's releases, with their health",
	}, func(ctx context.Context, in *releasesRequest) (*answer[*graph.Listing], error) {
		listing, err := graph.List(ctx, callerOf(ctx).Cluster, in.Namespace)
		return &answer[*graph.Listing]{listing}, err
	})
	route(api, huma.Operation{
		OperationID: "get-release", Method: http.MethodGet, Path: "/releases/{namespace}/{name}", Summary: "Read a release's graph",
	}, func(ctx context.Context, in *graphRequest) (*answer[*graph.Graph], error) {
		drawn, err := graph.Release(ctx, callerOf(ctx).Cluster, in.ref(), graph.Options{Drift: in.Drift})
		return &answer[*graph.Graph]{drawn}, err
	})
	route(api, huma.Operation{
		OperationID: "get-release-history", Method: http.MethodGet, Path: "/releases/{namespace}/{name}/history",
		Summary: "List a release's revisions",
	}, func(ctx context.Context, in *ReleasePath) (*answer[revisionList], error) {
		revisions, err := graph.History(ctx, callerOf(ctx).Cluster, in.ref())
		return &answer[revisionList]{revisionList{revisions}}, err
	})
	route(api, huma.Operation{
		OperationID: "get-object", Method: http.MethodGet, Path: "/objects/{kind}/{name}", Summary: "Read the graph of one object",
	}, func(ctx context.Context, in *objectRequest) (*answer[*graph.Graph], error) {
		cluster := callerOf(ctx).Cluster
		resource, err := cluster.ResourceNamed(ctx, in.Kind)
		if err != nil {
			return nil, err
		}
		drawn, err := graph.Object(ctx, cluster, resource.ID(in.Namespace, in.Name))
		return &answer[*graph.Graph]{drawn}, err
	})
}
