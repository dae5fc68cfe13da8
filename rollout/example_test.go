package rollout_test

import (
	"context"
	"fmt"
	"log"

	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

func ExampleWait() {
	ctx := context.Background()
	cluster, err := kube.ConnectKubeconfig(ctx, "")
	if err != nil {
		log.Fatal(err)
	}
	web := manifest.ID{Group: "apps", Kind: "Deployment", Namespace: "shop", Name: "web"}
	result, err := rollout.Wait(ctx, cluster, []manifest.ID{web}, rollout.WaitOptions{
		Progress: func(event rollout.Event) { log.Println(event) },
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Verdict)
	for _, problem := range result.Problems {
		fmt.Println(problem.Message, problem.Logs)
	}
}

func ExampleEvent_String() {
	web := manifest.ID{Group: "apps", Kind: "Deployment", Namespace: "shop", Name: "web"}
	fmt.Println(rollout.Event{Type: rollout.EventAction, Object: web, Action: rollout.Created})
	// Output: deployment/web created
}
