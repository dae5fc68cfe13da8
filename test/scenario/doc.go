// Package scenario tests the verdict from the outside: the built binary, against a real kubelet.
// It also replays a recording of most scenarios through package rollout, which needs no cluster.
//
// Each folder of the sets in testdata has a deploy.yaml, and may have a before.yaml that is applied
// first and must end healthy, unless its first line is "# ends: failed". REGISTRY and NAMESPACE are filled in.
// A pod that sets dnsPolicy: Default, as many do, cannot call a Service by name.
// expected.tsv gives the verdict, the seconds within which a benchmark should see it, a case-insensitive pattern that
// the report must match, and further flags. The expectations are model-labelled.
// recording.json.gz is what the cluster did during the deploy; make record writes it.
//
// The set testdata/apps is about operators, Services, checks and baking. A folder's checks.yaml is given to --checks,
// with Prometheus running, and the test operator runs if the manifests have one of its kinds. This set has no recordings:
// a replay holds neither the answers to checks, nor what an apply reads before it writes.
package scenario
