package sandboxtest

import (
	"os"
	"testing"

	"github.com/landfall-dev/landfall/test/env/sandbox"
)

// A tier is how much a run of the tests may use. A test does not name its tier: it asks this package for what it
// needs, and is skipped if the run's tier does not offer that.
type tier int

const (
	// shortTier offers nothing outside the test's own process.
	shortTier tier = iota
	// apiTier adds the shared control plane, simulated nodes, and programs such as landfall and helm.
	apiTier
	// fullTier adds the kubelet, private clusters, the browser, and the time for slow tests.
	fullTier
)

var makeTargets = map[tier]string{apiTier: "test-api", fullTier: "test"}

func currentTier() tier {
	switch {
	case testing.Short():
		return shortTier
	case os.Getenv(sandbox.TierVariable) == "api":
		return apiTier
	}
	return fullTier
}

func skipBelow(t testing.TB, needed tier, reason string) {
	t.Helper()
	if currentTier() < needed {
		t.Skipf("%s: make %s runs it", reason, makeTargets[needed])
	}
}

// Slow leaves a test to make test. Call it first in a test that takes more than about 20 s with the shared cluster,
// or more than about 5 s without one.
func Slow(t testing.TB) {
	t.Helper()
	skipBelow(t, fullTier, "is slow")
}
