// Package release takes objects into a cluster and follows them to a verdict. Given a release name it also
// remembers them, so that it can skip what is unchanged, prune what was dropped, and roll back.
//
// A rollout that fails or times out is a [rollout.Result], not an error. Mistakes in the input, the server's
// validation included, are [manifest.Errors]. An error comes with a nil result if no object was written,
// and otherwise with a result that lists what was.
package release
