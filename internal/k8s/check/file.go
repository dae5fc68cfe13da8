package check

import (
	"strconv"

	"github.com/landfall-dev/landfall/internal/k8s/listfile"
)

// Most bounds the checks of one run, since each of them keeps asking the API server.
const Most = 100

var form = listfile.Form{
	Title: "checks", Noun: "check", Needs: `"http", or "prometheus" with "query" or with "bad" and "total"`, Most: Most,
	Keys: []string{"http", "prometheus", "query", "min", "max", "bad", "total"},
}

// ParseFile returns the checks in a YAML or JSON file, all of which are valid. Its error is a manifest.Errors.
func ParseFile(name string, data []byte) ([]Spec, error) {
	var specs []Spec
	err := listfile.Read(name, data, form, func(item *listfile.Item) {
		spec := Spec{HTTP: item.Text("http"), Prometheus: item.Text("prometheus"), Query: item.Text("query")}
		spec.Bad, spec.Total = item.Text("bad"), item.Text("total")
		spec.Min, spec.Max = readBound(item, "min"), readBound(item, "max")
		if _, err := Parse(spec); err != nil && !item.HasFailed() {
			item.Fail("", "%v", err)
		}
		specs = append(specs, spec)
	})
	if err != nil {
		return nil, err
	}
	return specs, nil
}

func readBound(item *listfile.Item, key string) *float64 {
	// A key without a value is an error, since it may be a variable that was not filled in.
	if !item.Has(key) {
		return nil
	}
	text := item.Text(key)
	bound, err := strconv.ParseFloat(text, 64)
	if err != nil {
		item.Fail(key, "%s must be a plain number such as 100 or 0.05, and not %q", key, text)
	}
	return &bound
}
