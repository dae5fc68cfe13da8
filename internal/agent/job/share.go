package job

import "slices"

// defaultShare returns how many of a replica's places for running jobs one submitter may fill. A quarter of them, rounded
// down, is reserved for others. An agent without replicas reserves at least one place if it has several. Small replicas do
// not, because one place on each could be half of all their places.
func defaultShare(places int, hasReplicas bool) int {
	kept := places / 4
	if !hasReplicas && places > 1 {
		kept = max(1, kept)
	}
	return places - kept
}

// load counts one submitter's running jobs, on this replica and on all of them.
type load struct{ here, everywhere int }

// choose returns the jobs to start in the free places, out of those that are ready, which come oldest first. The
// submitter with the fewest running jobs goes first, so that nobody waits behind another's backlog. Nobody gets more
// than a share of this replica's places, so that nobody waits for another's slow jobs to end.
func choose(ready []indexed, loads map[string]load, free, share int) (chosen []indexed) {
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
		chosen = append(chosen, ready[next])
		ready = slices.Delete(ready, next, next+1)
	}
	return chosen
}
