package console

import (
	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/manifest"
)

type driftView struct {
	heading
	Fields []driftField
}

type driftField struct {
	graph.Drift
	Wanted, Found, URL string
}

func driftPage(v *visit) (*page, error) {
	g, err := v.watchRelease()
	if err != nil {
		return nil, err
	}
	fields, err := v.showDrift(g, manifest.ID{})
	view := driftView{v.headingOf(g, "drift"), fields}
	return &page{Title: "Drift of " + g.Release, Section: "releases", template: "drift", view: view}, err
}

// showDrift returns one object's drift, or for the zero id that of all.
func (v *visit) showDrift(g *graph.Graph, only manifest.ID) ([]driftField, error) {
	var fields []driftField
	for _, drift := range g.Drift {
		if only != (manifest.ID{}) && only != drift.Object {
			continue
		}
		hide, err := v.concealerFor(drift.Object.Namespace)
		if err != nil {
			return nil, err
		}
		fields = append(fields, driftField{
			Drift: drift, Wanted: hide.line(string(drift.Manifest)), Found: hide.line(string(drift.Live)),
			URL: releaseURL(g.Ref(), "") + "&" + link("", "object", drift.Object.String())[1:],
		})
	}
	return fields, nil
}
