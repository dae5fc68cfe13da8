package bench

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

// applicationTimeout is longer than any healthy scenario of the set takes, and than any target for a failure.
const applicationTimeout = 60 * time.Second

// BenchmarkApplications compares verdicts on operators, Services, checks and baking.
func BenchmarkApplications(b *testing.B) {
	all, player := readScenarios(b, "../scenario/testdata/apps"), newPlayer(b, applicationTimeout)
	player.sandbox.Prometheus(b)
	var names []string
	outcomes := map[string][]outcome{}
	play := func(name, tool string) []outcome {
		names, outcomes[name] = append(names, name), player.playAll(tool, all, scenariosAtOnce)
		return outcomes[name]
	}
	b.Run("landfall", func(b *testing.B) {
		for run := range runs(3) {
			name := fmt.Sprint("landfall, run ", run+1)
			for _, o := range play(name, "landfall") {
				if miss := o.miss(false); miss != "" {
					b.Errorf("%s: %s: %s\n%s", name, o.name, miss, o.output)
				}
			}
		}
	})
	for _, peer := range []string{"kubectl", "helm"} {
		b.Run(peer, func(b *testing.B) {
			for _, o := range play(peer, peer) {
				// A peer that stumbles over the benchmark's own setup would otherwise be counted without anyone seeing why.
				if o.got != "healthy" {
					b.Logf("%s: %s: %q", o.name, o.got, o.output)
				}
			}
		})
	}

	// The peers have no counterpart to a scenario's flags, so those scenarios show a missing feature and are counted apart.
	summary := newSummary(b)
	for _, group := range []struct {
		title    string
		hasFlags bool
	}{{"default flags", false}, {"checks and baking", true}} {
		for _, name := range names {
			others := func(o outcome) bool { return (o.flags != nil || o.checks != nil) != group.hasFlags }
			summarise(summary, group.title+": "+name, slices.DeleteFunc(slices.Clone(outcomes[name]), others))
		}
	}
	details := newTable(b, append([]string{"scenario", "right verdict"}, names...)...)
	for i, s := range all {
		cells := []string{s.name, s.verdict}
		for _, name := range names {
			cells = append(cells, fmt.Sprintf("%s, %.0f s", outcomes[name][i].got, outcomes[name][i].took))
		}
		details.add(true, "%s", strings.Join(cells, "\t"))
	}
}
