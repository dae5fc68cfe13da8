package graph_test

import (
	"context"
	"fmt"
	"log"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/kube"
)

func ExampleRelease() {
	ctx := context.Background()
	cluster, err := kube.ConnectKubeconfig(ctx, "")
	if err != nil {
		log.Fatal(err)
	}
	g, err := graph.Release(ctx, cluster, graph.Ref{Namespace: "shop", Name: "web"}, graph.Options{Drift: true})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("revision %d is %s\n", g.Number, g.Verdict)
	for _, problem := range g.Problems {
		fmt.Println(problem.Severity, problem.Object, problem.Message)
	}
	for _, field := range g.Drift {
		fmt.Println(field.Object, field.Path, field.Type, field.By)
	}
}
