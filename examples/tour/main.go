// Tour installs an app, waits for it, runs a command in it, and drains a node.
//
//	go run ./examples/tour -n demo -drain node-2
package main

import (
	"bytes"
	"context"
	_ "embed"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"

	"github.com/landfall-dev/landfall/drain"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/podio"
	"github.com/landfall-dev/landfall/release"
	"github.com/landfall-dev/landfall/rollout"
)

//go:embed app.yaml
var app []byte

const defaultImage = "busybox:1.37"

func main() {
	namespace := flag.String("n", "", "the namespace, if not the kubeconfig's")
	image := flag.String("image", defaultImage, "an image with a shell")
	node := flag.String("drain", "", "a node to drain and then uncordon")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	cluster, err := kube.ConnectKubeconfig(ctx, "")
	if err != nil {
		log.Fatal(err)
	}
	defer cluster.Close()
	if err := tour(ctx, cluster.InNamespace(*namespace), *image, *node, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func tour(ctx context.Context, cluster *kube.Cluster, image, node string, out io.Writer) error {
	progress := func(event rollout.Event) { fmt.Fprintln(out, event) }

	objects, err := manifest.Parse("app.yaml", bytes.ReplaceAll(app, []byte(defaultImage), []byte(image)))
	if err != nil {
		return err
	}
	installed, err := release.Apply(ctx, cluster, objects, release.Options{Name: "tour", RollbackOnFailure: true, Progress: progress})
	if err != nil {
		return err
	}
	if installed.Verdict != rollout.Healthy {
		return fmt.Errorf("the app did not come up: %s", installed.Verdict)
	}

	greeting, _, err := podio.Output(ctx, cluster, manifest.ID{Group: "apps", Kind: "Deployment", Name: "tour"}, "sh", "-c", "echo $GREETING")
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "the app says: %s", greeting)

	if node == "" {
		return nil
	}
	drained, err := drain.Nodes(ctx, cluster, []string{node}, drain.Options{Reason: "tour", Surge: true, Progress: progress})
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "the drain of %s ended %s\n", node, drained.Verdict)
	for _, pod := range drained.Nodes[0].Pods {
		fmt.Fprintln(out, " ", pod.Name, pod.State, pod.Message)
	}
	_, err = drain.Uncordon(ctx, cluster, node, "tour")
	return err
}
