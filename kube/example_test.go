package kube_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/kube"
)

func Example() {
	ctx := context.Background()
	cluster, err := kube.ConnectKubeconfig(ctx, "")
	if err != nil {
		log.Fatal(err)
	}
	defer cluster.Close()

	// A type from k8s.io/api names its own kind.
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "db"}, Data: map[string][]byte{"user": []byte("shop")}}
	if _, err := kube.Apply(ctx, cluster, secret, kube.WriteOptions{FieldManager: "my-operator"}); err != nil {
		log.Fatal(err)
	}
	job, err := kube.Wait(ctx, cluster, "shop", "migrate", func(job *batchv1.Job) bool {
		return job != nil && job.Status.Succeeded+job.Status.Failed > 0
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(job.Status.Succeeded, "succeeded")

	// Any other kind is found by discovery, which also tells whether its CRD is installed.
	certificates, err := cluster.ResourceNamed(ctx, "certificates.cert-manager.io")
	if errors.Is(err, kube.ErrUnknownKind) {
		fmt.Println("cert-manager is not installed")
		return
	} else if err != nil {
		log.Fatal(err)
	}
	all, err := kube.List[unstructured.Unstructured](ctx, certificates, "shop", kube.Selector{Labels: "tier=web"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(all), "certificates")
}
