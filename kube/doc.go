// Package kube is the connection to a cluster: discovery, one generic set of calls for any kind,
// and the list-watch loop.
//
// The type argument of a call chooses the form of the object. A type from k8s.io/api also names the kind:
//
//	secret, err := kube.Get[corev1.Secret](ctx, cluster, "shop", "db")
//
// For any other kind, pass a [Resource] in place of the cluster, with unstructured.Unstructured, your own
// struct, or metav1.PartialObjectMetadata to fetch metadata alone:
//
//	certificates, err := cluster.ResourceNamed(ctx, "certificates.cert-manager.io")
//	all, err := kube.List[unstructured.Unstructured](ctx, certificates, "shop", kube.Selector{Labels: "tier=web"})
//
// There is no client-side rate limit. A 429 is obeyed until the context ends, and a request that is safe to
// repeat is retried through an outage of up to 30 seconds.
package kube
