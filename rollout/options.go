package rollout

import (
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The defaults of a [Policy].
const (
	DefaultTimeout     = 10 * time.Minute
	DefaultPatience    = 15 * time.Second
	DefaultMaxRestarts = 2
	DefaultSettle      = 5 * time.Second
)

// Policy says how a change is followed to its verdict. A zero field means its default;
// a negative Patience, MaxRestarts or Settle means none.
type Policy struct {
	// Timeout bounds the whole change. A rollback after it gets as long again.
	Timeout time.Duration
	// Patience is how long a blocked pod may take to recover.
	Patience time.Duration
	// MaxRestarts is how many failed starts of a container are forgiven.
	MaxRestarts int
	// Settle is how long a newly started container must stay up.
	Settle time.Duration
	// NoWait ends the change once it is written, with the verdict Unknown.
	NoWait bool
	// Rules are CEL expressions over `object` that say when an object of a kind is healthy,
	// in place of its conditions.
	Rules map[schema.GroupKind]string
}
