package chart_test

import (
	"context"
	"fmt"
	"log"

	"github.com/landfall-dev/landfall/chart"
	"github.com/landfall-dev/landfall/helm"
)

// With a nil cluster, a chart is rendered offline.
func ExampleChart_Render() {
	ctx := context.Background()
	shop, err := chart.Load(ctx, "testdata/shop", chart.Options{Values: chart.Values{Set: []string{"replicas=3"}}})
	if err != nil {
		log.Fatal(err)
	}
	rendered, err := shop.Render(ctx, nil, helm.RenderOptions{Name: "eu", Namespace: "shop"})
	if err != nil {
		log.Fatal(err)
	}
	for _, object := range rendered.Objects {
		if object.GetKind() == "Deployment" {
			fmt.Println(object.File, object.GetName(), object.Object["spec"].(map[string]any)["replicas"])
		}
	}
	fmt.Print(rendered.Notes)
	// Output:
	// shop/templates/web.yaml eu-shop 3
	// eu is at revision 1.
}
