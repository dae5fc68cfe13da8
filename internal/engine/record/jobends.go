package record

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"sync"
)

// JobEnds remembers the Jobs that have had their run, also once they have left the release.
// It knows a Job by a hash of its manifest. It is safe for concurrent use.
type JobEnds struct {
	mu    sync.Mutex
	ended []EndedJob // The oldest is first.
	// failed holds the digests of Jobs that are gone or going, and are known not to have completed.
	failed []string
}

// Digest identifies the entry's manifest.
func (e *Entry) Digest() string {
	sum := sha256.Sum256(e.Manifest)
	return hex.EncodeToString(sum[:12])
}

// Add notes that a Job must not run again. An empty end is ignored.
func (j *JobEnds) Add(entry *Entry, end JobEnd) {
	if end == "" || entry.Manifest == nil {
		return
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	digest := entry.Digest()
	if !slices.ContainsFunc(j.ended, func(job EndedJob) bool { return job.Digest == digest }) {
		j.ended = append(j.ended, EndedJob{ID: entry.ID, Digest: digest, End: end})
	}
}

// AddFailed notes that a Job did not complete, so that the next apply runs it again.
func (j *JobEnds) AddFailed(entry *Entry) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.failed = append(j.failed, entry.Digest())
}

// HasFailed reports whether AddFailed was called for the very same Job.
func (j *JobEnds) HasFailed(entry *Entry) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Contains(j.failed, entry.Digest())
}

// EndOf returns how the very same Job ended, or nothing.
func (j *JobEnds) EndOf(entry *Entry) JobEnd {
	j.mu.Lock()
	defer j.mu.Unlock()
	digest := entry.Digest()
	if i := slices.IndexFunc(j.ended, func(job EndedJob) bool { return job.Digest == digest }); i >= 0 {
		return j.ended[i].End
	}
	return ""
}

// mostEndedJobs bounds a head's list of ended Jobs, which has to fit in an annotation.
const mostEndedJobs = 200

// Beside lists the ended Jobs that are not among a revision's objects, for its head to store so that they never run again.
// With supersede, it forgets the earlier Jobs whose names the objects reuse. So a Job that is changed, and later changed
// back, runs each time.
func (j *JobEnds) Beside(objects []Entry, supersede bool) []EndedJob {
	j.mu.Lock()
	defer j.mu.Unlock()
	own := Index(objects)
	jobs := slices.DeleteFunc(slices.Clone(j.ended), func(job EndedJob) bool {
		entry := own[job.ID]
		return entry != nil && (supersede || entry.Job != "" && entry.Digest() == job.Digest)
	})
	return jobs[max(0, len(jobs)-mostEndedJobs):]
}
