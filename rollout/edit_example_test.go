package rollout_test

import (
	"context"
	"log"

	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

func ExampleSetImage() {
	ctx := context.Background()
	cluster, err := kube.ConnectKubeconfig(ctx, "")
	if err != nil {
		log.Fatal(err)
	}
	defer cluster.Close()

	web := manifest.ID{Group: "apps", Kind: "Deployment", Namespace: "shop", Name: "web"}
	images := []rollout.Image{{Container: "app", Image: "shop/web:2"}}
	result, err := rollout.SetImage(ctx, cluster, web, images, rollout.Options{RollbackOnFailure: true})
	if err != nil {
		log.Fatal(err)
	}
	log.Println(result.Verdict)
	for _, problem := range result.Problems {
		log.Println(problem.Message)
	}
}
