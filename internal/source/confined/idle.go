package confined

import "time"

// idleTime is how long a process that has built a kustomization waits for its owner's next one. A sync may have a
// thousand, and to start a process and parse kustomize's schema takes far longer than a build.
const idleTime = 2 * time.Second

// idle is the one process that a pool keeps between orders. It has seen one owner's files, so it serves no other.
type idle struct {
	owner string
	child *process
	timer *time.Timer
}

// takeIdle returns nil unless the idle process can carry out the order. Any other order ends it, so that the pool never has
// more processes than places.
func (p *Pool) takeIdle(owner string, o order) *process {
	waiting := p.swapIdle(nil)
	if waiting == nil {
		return nil
	}
	if waiting.owner == owner && o.Build != nil {
		return waiting.child
	}
	waiting.child.end()
	return nil
}

func (p *Pool) keepIdle(owner string, child *process) {
	if earlier := p.swapIdle(&idle{owner: owner, child: child, timer: time.AfterFunc(idleTime, child.end)}); earlier != nil {
		earlier.child.end()
	}
}

// swapIdle returns nil if no process was waiting, or if its time was up.
func (p *Pool) swapIdle(next *idle) *idle {
	earlier := p.idle.Swap(next)
	if earlier == nil || !earlier.timer.Stop() {
		return nil
	}
	return earlier
}
