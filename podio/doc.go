// Package podio runs commands in containers and reads their logs.
//
// A target is a pod, or anything that has pods: a Deployment, StatefulSet, DaemonSet, ReplicaSet, Job, CronJob
// or Service, or a custom resource. A workload's pods are those that it owns, not all that bear its labels.
package podio
