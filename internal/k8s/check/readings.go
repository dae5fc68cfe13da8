package check

import (
	"slices"
	"time"
)

// longestScrape is Prometheus's default interval. It stands in until the real one has shown.
const longestScrape = time.Minute

// side holds the highest reading of each pod. A pod that is missing from a round keeps it, since its scrape may only have failed.
type side map[string]reading

type reading struct {
	Counts
	since time.Time
	// rises counts how often the counters have grown since they were first read or reset, and longestGap is the longest wait for that.
	rises      int
	longestGap time.Duration
}

// advance returns what a side's counters have grown by. A pod's first reading only sets where its counters start.
//
// Each query may reach another replica of Prometheus, which scraped the pod earlier. So a lower reading is taken for a reset
// only once every replica has had the time to catch up. The counters then start from it, and not from zero, since a sum also
// falls when one of its series ends.
func (s *side) advance(counters map[string]Counts, now time.Time, scrape time.Duration) (grown Counts) {
	if *s == nil {
		*s = side{}
	}
	for pod, counts := range counters {
		last, isKnown := (*s)[pod]
		switch gap := now.Sub(last.since); {
		case !isKnown:
			(*s)[pod] = reading{Counts: counts, since: now}
		// A query that ends in "or vector(0)" gives a zero for a failed scrape.
		case counts == last.Counts, counts.Total == 0:
		case counts.Total >= last.Total && counts.Bad >= last.Bad:
			total := counts.Total - last.Total
			grown.add(Counts{Bad: min(counts.Bad-last.Bad, total), Total: total})
			(*s)[pod] = reading{counts, now, last.rises + 1, max(last.longestGap, gap)}
		case gap > 2*scrape:
			(*s)[pod] = reading{Counts: counts, since: now}
		}
	}
	return grown
}

// scrapeInterval estimates how long a request can take to show in a reading. It takes each pod's longest gap, since two
// replicas may scrape a pod just after each other, and the median of those, since an idle pod's counters stand still.
func scrapeInterval(sides ...side) time.Duration {
	const enoughRises = 3
	var gaps []time.Duration
	for _, pods := range sides {
		for _, pod := range pods {
			if pod.rises >= enoughRises {
				gaps = append(gaps, pod.longestGap)
			}
		}
	}
	if len(gaps) == 0 {
		return longestScrape
	}
	slices.Sort(gaps)
	return min(gaps[len(gaps)/2], longestScrape)
}
