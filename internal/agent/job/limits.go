package job

import "time"

// The limits on jobs. docs/agent.md states them.
const (
	// MostBytes bounds a job as JSON, and MostObjects its manifests.
	MostBytes      = 16 << 20
	MostObjects    = 5000
	LongestKey     = 256
	LongestTimeout = 24 * time.Hour
	// mostExpandedBytes bounds all manifests together once their YAML aliases are expanded. Package manifest bounds
	// only each file, and a job may have thousands of files.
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

// A replica shows that it still runs a job by writing a heartbeat. If no write has succeeded for trustFor, it stops
// changing the cluster. That is well before takeOverAfter, when another replica may claim the job.
const (
	heartbeatEvery = 2 * time.Second
	trustFor       = 7 * time.Second
	takeOverAfter  = 12 * time.Second
)

// weightOf estimates the memory of a parsed value as package manifest does: 64 bytes for each value, plus its text.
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
