package job

import "time"

// The limits on jobs. docs/agent.md states them.
const (
	// MostBytes bounds a job as JSON, and MostObjects its manifests.
	MostBytes      = 16 << 20
	MostObjects    = 5000
	LongestKey     = 256
	LongestTimeout = 24 * time.Hour
	// Package manifest bounds the aliases of each file, and a job may have thousands of files.
	mostExpandedBytes = 128 << 20

	// DefaultConcurrency is how many jobs one replica runs at once.
	DefaultConcurrency = 16
	// DefaultQueue is how many jobs may be open. One submitter gets a quarter of that, and of mostQueuedBytes.
	DefaultQueue    = 1000
	mostQueuedBytes = 512 << 20
	// A job that has waited this long is no longer what its submitter wants.
	longestWait = 24 * time.Hour
	// A job that was cut off this often may be what brings the agent down.
	mostCrashes = 8
	mostEvents  = 20_000

	keptFor  = 7 * 24 * time.Hour
	keptJobs = 10_000
)

// A replica shows that it still runs a job by writing to it. It stops changing the cluster well before another
// replica may take the job.
const (
	beatEvery     = 2 * time.Second
	trustFor      = 7 * time.Second
	takeOverAfter = 12 * time.Second
)

// weightOf counts as package manifest does: each value is 64 bytes and its text.
func weightOf(value any) int {
	weight := 64
	switch value := value.(type) {
	case string:
		weight += len(value)
	case []any:
		for _, item := range value {
			weight += weightOf(item)
		}
	case map[string]any:
		for key, item := range value {
			weight += len(key) + weightOf(item)
		}
	}
	return weight
}
