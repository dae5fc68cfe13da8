package helm_test

import (
	"context"
	"fmt"
	"log"

	"github.com/landfall-dev/landfall/helm"
	"github.com/landfall-dev/landfall/kube"
)

func ExampleLoad() {
	ctx := context.Background()
	cluster, err := kube.ConnectKubeconfig(ctx, "")
	if err != nil {
		log.Fatal(err)
	}
	heads, err := helm.Heads(ctx, cluster, helm.Secrets, "shop", "web")
	if err != nil {
		log.Fatal(err)
	}
	for _, head := range heads {
		release, err := helm.Load(ctx, cluster, head)
		if err != nil {
			log.Println(err)
			continue
		}
		fmt.Println(release.Revision, release.Status, release.Chart.Name, release.Chart.Version)
	}
}
