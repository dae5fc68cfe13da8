package syncstate

import "github.com/landfall-dev/landfall/internal/base/ellipsis"

// These bound a state and a status, which must each fit in an object's 256 KiB of annotations. JSON can take six bytes for
// one, so the texts of either add up to no more than 40 KiB.
const (
	mostDrift     = 10
	mostArrivals  = 100
	mostObstacles = 50
	// mostListed bounds the fields and the writers of one drift.
	mostListed = 5

	mostTextBytes = 512
	mostNameBytes = 200
	// A commit's ID is a hash, or the digest of an artifact.
	mostIDBytes = 80
)

func (s *State) bound() {
	shorten(mostNameBytes, &s.Environment)
	if s.Attempt != nil {
		shorten(mostTextBytes, &s.Attempt.Cause)
	}
	if s.Suspension != nil {
		shorten(mostTextBytes, &s.Suspension.By, &s.Suspension.Reason)
	}
	s.Arrivals = boundedArrivals(s.Arrivals)
	s.Drift = latest(s.Drift, mostDrift)
	for i := range s.Drift {
		drift := &s.Drift[i]
		drift.Fields, drift.By = boundedNames(drift.Fields), boundedNames(drift.By)
		shorten(mostTextBytes, &drift.Message)
	}
}

func (s *Status) bound() {
	shorten(mostNameBytes, &s.Environment)
	shorten(mostTextBytes, &s.Problem)
	s.Arrivals = boundedArrivals(s.Arrivals)
	s.Obstacles = s.Obstacles[:min(len(s.Obstacles), mostObstacles)]
	for i := range s.Obstacles {
		shorten(mostTextBytes, &s.Obstacles[i].Cause)
	}
}

func boundedArrivals(arrivals []Arrival) []Arrival {
	arrivals = latest(arrivals, mostArrivals)
	for i := range arrivals {
		shorten(mostIDBytes, &arrivals[i].Commit)
	}
	return arrivals
}

// boundedNames returns a copy, whose last element is an ellipsis if names were left out.
func boundedNames(names []string) (bounded []string) {
	for i, name := range names {
		if i == mostListed {
			return append(bounded, ellipsis.Mark)
		}
		shorten(mostNameBytes, &name)
		bounded = append(bounded, name)
	}
	return bounded
}

// shorten leaves a text as it is the second time, so that a state which has not changed is not written again.
func shorten(mostBytes int, texts ...*string) {
	for _, text := range texts {
		if len(*text) > mostBytes {
			*text = ellipsis.After(*text, mostBytes-len(ellipsis.Mark))
		}
	}
}

func latest[T any](items []T, most int) []T { return items[max(0, len(items)-most):] }
