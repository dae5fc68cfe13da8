package console

import (
	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/internal/engine/drift"
	"github.com/landfall-dev/landfall/manifest"
)

type driftView struct {
	heading
	Fields []driftField
}

type driftField struct {
	graph.Drift
	valueChange
	URL string
}

func driftPage(v *visit) (*page, error) {
	g, err := v.watchRelease()
	if err != nil {
		return nil, err
	}
	view := driftView{heading: v.headingOf(g, "drift")}
	view.Fields, err = v.showDrift(view.Graph, manifest.ID{})
	return &page{Title: "Drift of " + g.Release, Section: "releases", template: "drift", view: view}, err
}

// showDrift returns one object's drift, or for the zero id that of all.
func (v *visit) showDrift(g *graph.Graph, only manifest.ID) ([]driftField, error) {
	var fields []driftField
	for _, field := range g.Drift {
		if only != (manifest.ID{}) && only != field.Object {
			continue
		}
		hide, err := v.concealerFor(field.Object.Namespace)
		if err != nil {
			return nil, err
		}
		fields = append(fields, driftField{
			Drift: field, valueChange: hide.change(field.Object, drift.Keys(field.Path), field.Manifest, field.Live),
			URL: releaseURL(g.Ref(), "") + "&" + link("", "object", field.Object.String())[1:],
		})
	}
	return fields, nil
}
