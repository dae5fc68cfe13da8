package drain_test

import (
	"context"
	"log"

	"github.com/landfall-dev/landfall/drain"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/rollout"
)

func Example() {
	ctx := context.Background()
	cluster, err := kube.ConnectKubeconfig(ctx, "")
	if err != nil {
		log.Fatal(err)
	}
	defer cluster.Close()

	result, err := drain.Nodes(ctx, cluster, []string{"node-1"}, drain.Options{
		Reason:   drain.Rebooting,
		Surge:    true,
		Spare:    "app=my-operator",
		Progress: func(event rollout.Event) { log.Println(event) },
	})
	if err != nil {
		log.Fatal(err)
	}
	if result.Verdict == rollout.Healthy {
		log.Println("node-1 may reboot")
	}
	if _, err := drain.Uncordon(ctx, cluster, "node-1", drain.Rebooting); err != nil {
		log.Fatal(err)
	}
}
