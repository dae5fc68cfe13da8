package check

// Outcome sorts the answers to a check by how long they are tolerated.
type Outcome int

// The outcomes.
const (
	// Good is a 2xx, or values within the bounds.
	Good Outcome = iota + 1
	// Bad is any other status, or a value out of bounds.
	Bad
	// Lost is no answer from the pod or from Prometheus.
	Lost
	// NoData is a query whose result holds no number.
	NoData
	// Invalid is a query that Prometheus will never answer with numbers.
	Invalid
	// Early is a round that says nothing either way, as while a replaced pod starts or the API server is away.
	Early
	// Worse is a comparison that has shown the new pods to be worse, and Inconclusive one that needs more requests.
	Worse
	Inconclusive
)

// Answer is the result of asking once.
type Answer struct {
	Outcome Outcome
	// Summary continues a sentence about the check, as in "answered 500 Internal Server Error".
	Summary string
	// Text is the body of the answer, or else what went wrong. It may hold a Secret, and may be long.
	Text string
	// IsEmpty is set if a query matched no series at all.
	IsEmpty bool
}
