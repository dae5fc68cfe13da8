package console

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/internal/app/project"
	"github.com/landfall-dev/landfall/kube"
)

type environmentsView struct {
	File       string
	Mistakes   []string
	Columns    []column
	Rows       []environmentRow
	Promotions []promotionView
	Warnings   []string
}

// column is one context of one environment.
type column struct {
	Environment project.Environment
	// Context is empty for the console's own.
	Context string
	contextState
}

type environmentRow struct {
	Name  string
	Cells []environmentCell
}

type environmentCell struct {
	Label, Namespace string
	// Absence says why there is no Release.
	Absence string
	Release *graph.Summary
	// URL is set only for a release on the console's own cluster.
	URL     string
	IsStale bool
}

func environmentsPage(v *visit) (*page, error) {
	if v.options.Project == nil || !v.isLocal() {
		return nil, fmt.Errorf("%w: environments are shown by 'landfall ui', in a folder with a landfall.yaml", kube.ErrNotFound)
	}
	file, err := v.readProject()
	if err != nil {
		return nil, err
	}
	view := &environmentsView{File: v.options.Project.File, Mistakes: file.mistakes}
	p := &page{Title: "Environments", Section: "environments", template: "environments", view: view}
	if file.Project == nil {
		return p, nil
	}
	view.File = file.File
	for _, environment := range file.InPromotionOrder() {
		for _, name := range environment.ContextsOrCurrent() {
			state, err := v.watchContext(name, environment)
			if err != nil {
				state.Problem = err.Error()
			}
			view.addColumn(column{environment, name, state})
		}
		if environment.After != "" {
			view.Promotions = append(view.Promotions, v.showPromotion(file.Project, environment))
		}
	}
	view.addRows()
	return p, nil
}

// Label names the context only where the environment's name does not say it all.
func (c column) Label() string {
	name := cmp.Or(c.Environment.Name, "current context")
	if c.Context == "" || c.Context == name {
		return name
	}
	return name + " on " + c.Context
}

func (view *environmentsView) addColumn(c column) {
	view.Columns = append(view.Columns, c)
	warn := func(text string) { view.Warnings = append(view.Warnings, "For "+c.Label()+", "+text) }
	switch {
	case c.Problem != "" && c.IsRead:
		warn("what is shown may be out of date: " + c.Problem)
	case c.Problem != "":
		warn("the cluster cannot be read: " + c.Problem)
	}
	for _, namespace := range slices.Sorted(maps.Keys(c.Refusals)) {
		warn("namespace " + namespace + " cannot be read: " + c.Refusals[namespace])
	}
	for _, warning := range c.Warnings {
		warn(warning)
	}
}

// addRows has the releases in the order in which they are deployed.
func (view *environmentsView) addRows() {
	rows := map[string]int{}
	for i, c := range view.Columns {
		for _, release := range c.Environment.Releases {
			if _, isKnown := rows[release.Name]; !isKnown {
				rows[release.Name] = len(view.Rows)
				view.Rows = append(view.Rows, environmentRow{release.Name, make([]environmentCell, len(view.Columns))})
			}
			view.Rows[rows[release.Name]].Cells[i] = c.cellOf(release)
		}
	}
}

func (c column) cellOf(release project.Release) environmentCell {
	cell := environmentCell{Label: c.Label(), Namespace: cmp.Or(release.Namespace, c.Namespace), IsStale: c.Problem != ""}
	ref := graph.Ref{Namespace: cell.Namespace, Name: release.Name, Tool: graph.Landfall}
	found, isDeployed := c.Releases[ref]
	if !isDeployed {
		// Helm's release of that name is what runs there, until a deploy takes it over.
		ref.Tool = graph.Helm
		found, isDeployed = c.Releases[ref]
	}
	switch {
	case !c.IsRead && c.Problem == "":
		cell.Absence = "asking…"
	case !c.IsRead:
		cell.Absence = "cannot be read"
	case c.Refusals[cell.Namespace] != "":
		cell.Absence = "not allowed"
	case !isDeployed:
		cell.Absence = "not deployed"
	default:
		found.Verdict = presentVerdict(found.Verdict, found.Revision)
		cell.Release = &found
	}
	if isDeployed && c.IsHome {
		cell.URL = releaseURL(found.Ref(), "")
	}
	return cell
}
