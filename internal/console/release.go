package console

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/helm"
	"github.com/landfall-dev/landfall/internal/agent/access"
	"github.com/landfall-dev/landfall/internal/console/diagram"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

type graphView struct {
	heading
	Deployed    *deployedView
	ProblemList problemsView
	Diagram     diagram.Diagram
	Panel       *panel
}

func releaseURL(ref graph.Ref, tab string) string {
	path := strings.TrimSuffix("/releases/"+url.PathEscape(ref.Namespace)+"/"+url.PathEscape(ref.Name)+"/"+tab, "/")
	return link(path, "tool", string(ref.Tool), "driver", string(ref.Driver))
}

// runURL leads to the timeline of a revision's run. Helm keeps none, so for its releases it leads to the history.
func runURL(g *graph.Graph, revision int) string {
	if g.Tool != graph.Landfall {
		return releaseURL(g.Ref(), "history")
	}
	return releaseURL(g.Ref(), "run") + "&revision=" + strconv.Itoa(revision)
}

func objectURL(id manifest.ID) string {
	return link("/object", "id", id.String(), "object", id.String())
}

func parseID(text string) (id manifest.ID, err error) {
	err = id.UnmarshalText([]byte(text))
	escapesPath := id.Name == "." || id.Name == ".." || strings.ContainsAny(id.Name, "/%")
	if err != nil || id.Name == "" || escapesPath {
		return id, fmt.Errorf("%w: %q does not name an object", kube.ErrInvalid, text)
	}
	if id.Namespace != "" {
		return id, checkNamespace(id.Namespace)
	}
	return id, nil
}

// watchRelease joins the one set of watches that this user has on the release in the URL.
func (v *visit) watchRelease() (*graph.Graph, error) {
	asked := graph.Ref{
		Namespace: v.request.PathValue("namespace"), Name: v.request.PathValue("name"),
		Tool: graph.Tool(v.query.Get("tool")), Driver: helm.Driver(v.query.Get("driver")),
	}
	if err := errors.Join(checkNamespace(asked.Namespace), checkName(asked.Name)); err != nil {
		return nil, err
	}
	// A release has several URLs, and they must all lead to the same watches.
	ref, err := observe(v, fmt.Sprintf("find %q", asked), func(ctx context.Context, caller *access.Caller, publish func(graph.Ref)) error {
		found, err := graph.Find(ctx, caller.Cluster, asked)
		if err == nil {
			publish(found)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	records := access.Right{Verb: "list", Resource: "secrets", Namespace: ref.Namespace}
	if ref.Driver == helm.ConfigMaps {
		records.Resource = "configmaps"
	}
	if err := v.need(records); err != nil {
		return nil, err
	}
	return observe(v, fmt.Sprintf("release %q", ref), func(ctx context.Context, caller *access.Caller, publish func(*graph.Graph)) error {
		return graph.WatchRelease(ctx, caller.Cluster, ref, graph.Options{Drift: true}, func(g *graph.Graph) error { publish(g); return nil })
	})
}

func releasePage(v *visit) (*page, error) {
	g, err := v.watchRelease()
	if err != nil {
		return nil, err
	}
	return &page{Title: g.Release, Section: "releases", template: "graph", view: v.drawGraph(v.headingOf(g, "graph"))}, nil
}

func objectPage(v *visit) (*page, error) {
	id, err := parseID(v.query.Get("id"))
	if err != nil {
		return nil, err
	}
	resource, err := v.resourceOf(id)
	if err != nil {
		return nil, err
	}
	if err := v.need(access.Right{Verb: "list", Group: id.Group, Resource: resource.Plural, Namespace: id.Namespace}); err != nil {
		return nil, err
	}
	g, err := observe(v, "graph "+id.String(), func(ctx context.Context, caller *access.Caller, publish func(*graph.Graph)) error {
		return graph.WatchObject(ctx, caller.Cluster, id, func(g *graph.Graph) error { publish(g); return nil })
	})
	if err != nil {
		return nil, err
	}
	top := v.headingOf(g, "")
	top.Subject = id
	return &page{Title: id.Short(), template: "graph", view: v.drawGraph(top)}, nil
}

func (v *visit) resourceOf(id manifest.ID) (*kube.Resource, error) {
	return v.caller.Cluster.Resource(v.ctx, id.GroupKind().WithVersion(""))
}

func (v *visit) drawGraph(top heading) graphView {
	view := graphView{heading: top, Deployed: v.showDeployed(top.Graph)}
	selected, err := parseID(v.query.Get("object"))
	if err == nil {
		view.Panel = v.inspect(top.Graph, selected)
	}
	view.Diagram = diagram.Draw(top.Graph, diagram.Options{
		Selected: selected, Open: v.query["open"], ObjectURL: v.selectURL, FoldURL: v.foldURL,
	})
	view.ProblemList = v.showProblems(top.Problems, top.Namespace, v.selectURL)
	return view
}

func (v *visit) selectURL(id manifest.ID) string {
	return v.here("object", id.String(), "pod", "", "previous", "")
}

// foldURL opens a fold that is closed, and closes one that is open.
func (v *visit) foldURL(key string) string {
	query := v.request.URL.Query()
	if i := slices.Index(query["open"], key); i >= 0 {
		query["open"] = slices.Delete(query["open"], i, i+1)
	} else {
		query.Add("open", key)
	}
	return strings.TrimSuffix(withQuery(v.request.URL.EscapedPath(), query, nil), "?")
}
