package rollout

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/health"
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
	// HealthRules are like Rules, and can also say when an object has failed, and why.
	HealthRules []health.Rule
	// Checks must pass once the objects are healthy, and throughout Bake.
	Checks []Check
	// Bake is how long the objects must then stay healthy. It comes on top of Timeout. An automatic rollback has neither.
	Bake time.Duration
}

// Bakes reports whether a healthy verdict is followed by checks or a bake.
func (p Policy) Bakes() bool { return !p.NoWait && (len(p.Checks) > 0 || p.Bake > 0) }

// resolved returns the policy with its defaults filled in, and with zero meaning none.
func (p Policy) resolved() Policy {
	p.Timeout = cmp.Or(p.Timeout, DefaultTimeout)
	p.Patience = max(0, cmp.Or(p.Patience, DefaultPatience))
	p.MaxRestarts = max(0, cmp.Or(p.MaxRestarts, DefaultMaxRestarts))
	p.Settle = max(0, cmp.Or(p.Settle, DefaultSettle))
	p.Bake = max(0, p.Bake)
	return p
}

// deadline returns when the Timeout of a change that begins now runs out.
func (p Policy) deadline() time.Time { return time.Now().Add(p.resolved().Timeout) }

// Options are those of every change that is followed to a verdict.
type Options struct {
	Policy Policy
	// RollbackOnFailure undoes a change that failed or timed out. A [Follower] only judges, and ignores it.
	RollbackOnFailure bool
	// DryRun has the server check a change, and stores nothing. A [Follower] ignores it.
	DryRun bool
	// Progress receives the run's events in order, one at a time. The run waits for it.
	Progress func(Event)
}
