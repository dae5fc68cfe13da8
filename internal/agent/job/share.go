package job

import "slices"

// DefaultShare is how many of a replica's places one submitter may fill: all but a quarter, and all but one at least.
// A single place cannot be kept free.
func DefaultShare(places int) int { return max(1, places-max(1, places/4)) }

// load counts one submitter's running jobs.
type load struct{ here, everywhere int }

// choose returns the jobs to start in the free places, out of those that are ready, which come oldest first. The
// submitter with the fewest running jobs goes first, so that nobody waits behind another's backlog. Nobody gets more
// than a share of this replica's places, so that nobody waits for another's slow jobs to end.
func choose(ready []known, loads map[string]load, free, share int) (chosen []known) {
	for ready = slices.Clone(ready); len(chosen) < free; {
		next := -1
		for i, job := range ready {
			if own := loads[job.Owner]; own.here < share && (next < 0 || own.everywhere < loads[ready[next].Owner].everywhere) {
				next = i
			}
		}
		if next < 0 {
			break
		}
		own := loads[ready[next].Owner]
		loads[ready[next].Owner] = load{own.here + 1, own.everywhere + 1}
		chosen, ready = append(chosen, ready[next]), slices.Delete(ready, next, next+1)
	}
	return chosen
}
