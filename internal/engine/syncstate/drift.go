package syncstate

import "slices"

// Resolved is the outcome of drift that was left in place, and has since gone without a repair.
const Resolved Outcome = "resolved"

// IsOpen reports whether the object still differs from its manifest.
func (d Drift) IsOpen() bool { return d.Outcome != Repaired && d.Outcome != Resolved }

// NoteDrift adds a report, in place of the earlier ones about the same object. If there are too many, those that are no
// longer open go first.
func (s *State) NoteDrift(drift Drift) {
	s.Drift = slices.DeleteFunc(s.Drift, func(earlier Drift) bool { return earlier.Object == drift.Object })
	closed := slices.IndexFunc(s.Drift, func(earlier Drift) bool { return !earlier.IsOpen() })
	if len(s.Drift) >= mostDrift && closed >= 0 {
		s.Drift = slices.Delete(s.Drift, closed, closed+1)
	}
	s.Drift = append(s.Drift, drift)
}
