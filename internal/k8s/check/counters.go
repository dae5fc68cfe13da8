package check

import (
	"context"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/landfall-dev/landfall/kube"
)

const (
	// seriesLabel tells apart the sums of one request.
	seriesLabel = "landfall_series"
	// longestQuery keeps a request's URL within what proxies take, although escaping makes it longer.
	longestQuery = 3000
)

// IsComparison reports whether the check sets new pods against old ones.
func (s Spec) IsComparison() bool { return s.Bad != "" || s.Total != "" }

// countersQuery asks for both counters of each pod by itself, since a sum over pods would hide one that was reset or has gone.
// They are in one request, so that both come from the same scrape.
func (c Check) countersQuery(pods []string) string {
	var terms []string
	for _, pod := range pods {
		for _, counter := range []struct{ name, query string }{{"bad", c.Bad}, {"total", c.Total}} {
			// The line break ends a comment.
			const format = "label_replace(sum(%s\n), %q, \"%s/%s\", \"\", \"\")"
			terms = append(terms, fmt.Sprintf(format, withPods(counter.query, []string{pod}), seriesLabel, counter.name, pod))
		}
	}
	return strings.Join(terms, " or ")
}

// Counters are the values of a comparison's queries.
type Counters struct {
	// ByPod leaves out the pods for which total has no series.
	ByPod map[string]Counts
	// HasBad is set if bad has a series for any pod.
	HasBad bool
}

// AskCounters reads a comparison's counters. The answer is nil unless that failed.
func (c Check) AskCounters(ctx context.Context, cluster *kube.Cluster, pods []string) (Counters, *Answer) {
	values := map[string]float64{}
	for rest := pods; len(rest) > 0; {
		count := min(len(rest), max(1, longestQuery/len(c.countersQuery(rest[:1]))))
		answer, err := c.sendQuery(ctx, cluster, rest[:count], time.Time{})
		if err != nil {
			return Counters{}, new(c.cannotAsk(err.Error()))
		}
		samples, failure := c.readSamples(answer)
		if failure != nil {
			return Counters{}, failure
		}
		for _, s := range samples {
			if value := s.number(); !math.IsNaN(value) && !math.IsInf(value, 0) {
				values[s.Metric[seriesLabel]] = value
			}
		}
		rest = rest[count:]
	}
	counters := Counters{ByPod: map[string]Counts{}}
	for _, pod := range pods {
		// A counter of errors often has no series until the first error.
		bad, hasBad := values["bad/"+pod]
		counters.HasBad = counters.HasBad || hasBad
		if total, hasTotal := values["total/"+pod]; hasTotal {
			counters.ByPod[pod] = Counts{Bad: bad, Total: total}
		}
	}
	return counters, nil
}
