package podio_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/podio"
)

func Example() {
	ctx := context.Background()
	cluster, err := kube.ConnectKubeconfig(ctx, "")
	if err != nil {
		log.Fatal(err)
	}
	defer cluster.Close()
	web := manifest.ID{Group: "apps", Kind: "Deployment", Namespace: "shop", Name: "web"}

	stdout, stderr, err := podio.Output(ctx, cluster, web, "cat", "/etc/hostname")
	var exit *podio.ExitError
	if errors.As(err, &exit) {
		log.Fatalf("exit %d: %s", exit.Code, stderr)
	} else if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s", stdout)

	err = podio.Logs(ctx, cluster, web, podio.LogOptions{Tail: new(int64(10))}, func(line podio.Line) error {
		_, err := fmt.Println(line.Pod, line.Text)
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
}
