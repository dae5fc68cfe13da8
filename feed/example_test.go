package feed_test

import (
	"context"
	"fmt"
	"log"

	"github.com/landfall-dev/landfall/feed"
	"github.com/landfall-dev/landfall/kube"
)

func ExampleWatch() {
	ctx := context.Background()
	cluster, err := kube.ConnectKubeconfig(ctx, "")
	if err != nil {
		log.Fatal(err)
	}
	options := feed.Options{Kind: "deployments", Namespaces: []string{"shop"}, Ignore: []string{"/status"}}
	log.Fatal(feed.Watch(ctx, cluster, options, func(change feed.Change) error {
		fmt.Println(change.Type, change.Subject.Short())
		for _, field := range change.Changes {
			fmt.Printf("  %s: %s -> %s\n", field.Path, field.Old, field.New)
		}
		return nil
	}))
}

func ExampleOptions_Validate() {
	fmt.Println(feed.Options{Kind: "pods", Where: "pod.spec.nodeName == 'a'"}.Validate())
	// Output: where: 1:1: undeclared reference to 'pod'; the variables are object, oldObject, type
}
