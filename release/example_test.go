package release_test

import (
	"context"
	"log"

	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/release"
	"github.com/landfall-dev/landfall/rollout"
)

func ExampleApply() {
	ctx := context.Background()
	cluster, err := kube.ConnectKubeconfig(ctx, "")
	if err != nil {
		log.Fatal(err)
	}
	objects, err := manifest.Read("k8s/")
	if err != nil {
		log.Fatal(err)
	}
	result, err := release.Apply(ctx, cluster, objects, release.Options{
		Name:              "shop",
		RollbackOnFailure: true,
		Progress:          func(e rollout.Event) { log.Println(e) },
	})
	if err != nil {
		log.Fatal(err)
	}
	log.Printf("revision %d is %s", result.Revision, result.Verdict)
	for _, problem := range result.Problems {
		log.Printf("%s: %s", problem.Object.Short(), problem.Message)
	}
}
