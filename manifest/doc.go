// Package manifest reads Kubernetes objects from YAML and JSON as kubectl does, and remembers the file and line
// of each. It also checks them without a cluster, names them, and keeps Secret values out of output.
//
// Read and Validate report every input error at once, as Errors. No error or warning quotes a Secret's value.
package manifest
