package check

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"
)

// steps is how many the simulated canary has, as with --canary 10,50.
const steps = 2

// fleet simulates the pods of one step, with a Prometheus that scrapes each at a moment of its own.
type fleet struct {
	newPods, oldPods int
	// perPod is the mean number of requests that a pod gets in a second.
	perPod float64
	// scrape is Prometheus's interval in seconds. If it is replicated, each query reaches one of two at random.
	scrape       int
	isReplicated bool
	// rates returns the chance of an error on either side in a given second.
	rates func(second int) (onNew, onOld float64)
	// resets is the chance that a pod restarts in a second, and churn that it is replaced.
	resets, churn float64
}

func steady(onNew, onOld float64) func(int) (float64, float64) {
	return func(int) (float64, float64) { return onNew, onOld }
}

type simulatedPod struct {
	name    string
	counted Counts
	// scraped and phases are by the replica of Prometheus. A pod that one has not scraped yet has nil.
	scraped [2]*Counts
	phases  [2]int
}

func (f fleet) newPod(random *rand.Rand, name string) simulatedPod {
	return simulatedPod{name: name, phases: [2]int{random.IntN(f.scrape), random.IntN(f.scrape)}}
}

// run asks every two seconds, as a check does, until the comparison is Worse or until says to stop. Once until has, the
// traffic ends, and the comparison gets the time to weigh what it has seen.
func (f fleet) run(random *rand.Rand, until func(second int, c *Comparison) bool) Outcome {
	pods := make([]simulatedPod, f.newPods+f.oldPods)
	for i := range pods {
		pods[i] = f.newPod(random, fmt.Sprint(i))
		pods[i].scraped = [2]*Counts{{}, {}}
	}
	var c Comparison
	began, ends := time.Unix(0, 0), -1
	onNew, onOld := map[string]Counts{}, map[string]Counts{}
	for second := 0; second != ends; second++ {
		clear(onNew)
		clear(onOld)
		newRate, oldRate := f.rates(second)
		replica := 0
		if f.isReplicated {
			replica = random.IntN(2)
		}
		for i := range pods {
			pod, rate, side := &pods[i], oldRate, onOld
			if i < f.newPods {
				rate, side = newRate, onNew
			}
			if ends < 0 {
				f.live(random, pod, second, rate)
			}
			if scraped := pod.scraped[replica]; scraped != nil {
				side[pod.name] = *scraped
			}
		}
		if second%2 != 0 {
			continue
		}
		c.Observe(began.Add(time.Duration(second)*time.Second), onNew, onOld)
		if c.Outcome(steps) == Worse {
			return Worse
		}
		if ends < 0 && until(second, &c) {
			ends = second + f.scrape + 4
		}
	}
	return c.Outcome(steps)
}

func (f fleet) live(random *rand.Rand, pod *simulatedPod, second int, rate float64) {
	if random.Float64() < f.resets {
		pod.counted = Counts{}
	}
	if random.Float64() < f.churn {
		*pod = f.newPod(random, pod.name+"'")
	}
	for at := random.ExpFloat64(); at < f.perPod; at += random.ExpFloat64() {
		pod.counted.Total++
		if random.Float64() < rate {
			pod.counted.Bad++
		}
	}
	for replica, phase := range pod.phases {
		if second%f.scrape == phase {
			pod.scraped[replica] = new(pod.counted)
		}
	}
}

// shareWorse returns the percentage of seeded runs in which any of so many steps ends as Worse.
func (f fleet) shareWorse(t *testing.T, runs, stepsRun int, until func(int, *Comparison) bool) float64 {
	worse := 0
	for seed := range runs {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		for range stepsRun {
			if f.run(random, until) == Worse {
				worse++
				break
			}
		}
	}
	share := 100 * float64(worse) / float64(runs)
	t.Logf("%.2f%% of %d runs were called worse", share, runs)
	return share
}

func TestSidesThatAreAlikeRarelyRaiseAnAlarm(t *testing.T) {
	outages := func(second int) (float64, float64) {
		if second%97 >= 40 && second%97 < 45 {
			return 0.9, 0.9
		}
		return 0.01, 0.01
	}
	for name, f := range map[string]fleet{
		"1% errors, a tenth of the pods": {newPods: 1, oldPods: 9, perPod: 5, scrape: 1, rates: steady(0.01, 0.01)},
		"1% errors, half of the pods":    {newPods: 3, oldPods: 3, perPod: 5, scrape: 1, rates: steady(0.01, 0.01)},
		"20% errors":                     {newPods: 1, oldPods: 3, perPod: 5, scrape: 15, rates: steady(0.2, 0.2)},
		"outages of both sides":          {newPods: 1, oldPods: 9, perPod: 5, scrape: 30, rates: outages},
		"outages, half of the pods":      {newPods: 4, oldPods: 4, perPod: 5, scrape: 15, rates: outages},
		"two replicas of Prometheus":     {newPods: 1, oldPods: 3, perPod: 5, scrape: 30, isReplicated: true, rates: steady(0.05, 0.05)},
		"two replicas, and restarts": {newPods: 1, oldPods: 3, perPod: 5, scrape: 30, isReplicated: true, rates: steady(0.05, 0.05),
			resets: 0.002},
		"two replicas, and outages":      {newPods: 1, oldPods: 3, perPod: 5, scrape: 30, isReplicated: true, rates: outages},
		"pods that restart, come and go": {newPods: 2, oldPods: 6, perPod: 5, scrape: 5, rates: steady(0.05, 0.05), resets: 0.01, churn: 0.01},
	} {
		t.Run(name, func(t *testing.T) {
			// This is 150 looks at each step, without stopping at a pass.
			if share := f.shareWorse(t, 2000, steps, func(second int, _ *Comparison) bool { return second >= 300 }); share > 1 {
				t.Errorf("%.2f%% false alarms, want at most 1%%", share)
			}
		})
	}
}

func TestFiveTimesTheErrorsAreCaught(t *testing.T) {
	// The traffic ends at the last look that cannot have passed 500 requests by much: a pod gets four between two looks.
	by500 := func(_ int, c *Comparison) bool { return c.New.Total >= 496 }
	untilPassed := func(_ int, c *Comparison) bool { return c.Outcome(steps) == Good }
	tenth := fleet{newPods: 1, oldPods: 9, perPod: 2, scrape: 1, rates: steady(0.05, 0.01)}
	half, restless := tenth, tenth
	half.newPods, half.oldPods = 1, 1
	restless.scrape, restless.resets, restless.churn = 15, 0.002, 0.002
	for name, c := range map[string]struct {
		fleet fleet
		until func(int, *Comparison) bool
		least float64
	}{
		"a tenth of the pods, by 500 requests":       {tenth, by500, 95},
		"a tenth of the pods, before a pass":         {tenth, untilPassed, 98},
		"pods that restart, come and go, before one": {restless, untilPassed, 95},
		// Here the old pods' rate is as uncertain as the new pods', so it takes more requests to be as sure.
		"half of the pods, by 500 requests": {half, by500, 65},
		"half of the pods, before a pass":   {half, untilPassed, 95},
	} {
		t.Run(name, func(t *testing.T) {
			if share := c.fleet.shareWorse(t, 2000, 1, c.until); share < c.least {
				t.Errorf("%.2f%% were caught, want at least %g%%", share, c.least)
			}
		})
	}
}

func TestComparisonOfReadings(t *testing.T) {
	type pods = map[string]Counts
	type round struct{ onNew, onOld pods }
	ofNewPod := func(readings ...Counts) (rounds []round) {
		for _, counts := range readings {
			rounds = append(rounds, round{pods{"n": counts}, pods{"o": {}}})
		}
		return rounds
	}
	for name, c := range map[string]struct {
		rounds       []round
		onNew, onOld Counts
		want         Outcome
	}{
		"what came before the step does not count": {
			[]round{{pods{"n": {90, 100}}, pods{"o": {0, 9000}}}, {pods{"n": {90, 700}}, pods{"o": {1, 9900}}}},
			Counts{0, 600}, Counts{1, 900}, Good,
		},
		"too few requests on the new pods": {
			[]round{{pods{"n": {}}, pods{"o": {}}}, {pods{"n": {0, 499}}, pods{"o": {0, 9000}}}},
			Counts{0, 499}, Counts{0, 9000}, Inconclusive,
		},
		"too few on the old": {
			[]round{{pods{"n": {}}, pods{"o": {}}}, {pods{"n": {0, 900}}, pods{"o": {0, 3}}}},
			Counts{0, 900}, Counts{0, 3}, Inconclusive,
		},
		"the old pods count only once the new can be read": {
			[]round{{nil, pods{"o": {}}}, {pods{"n": {}}, pods{"o": {50, 50}}}, {pods{"n": {0, 10}}, pods{"o": {50, 60}}}},
			Counts{0, 10}, Counts{0, 10}, Inconclusive,
		},
		"a counter is reset": {
			ofNewPod(Counts{5, 100}, Counts{0, 5}, Counts{0, 10}, Counts{1, 20}, Counts{2, 50}), Counts{1, 30}, Counts{}, Inconclusive,
		},
		"a replica of Prometheus is behind the other": {
			ofNewPod(Counts{}, Counts{3, 300}, Counts{1, 100}, Counts{3, 300}, Counts{4, 400}), Counts{4, 400}, Counts{}, Inconclusive,
		},
		"a pod goes, and another comes with a past": {
			[]round{
				{pods{"n": {}}, pods{"a": {0, 100}, "b": {0, 100}}}, {pods{"n": {}}, pods{"a": {0, 110}, "c": {70, 5000}}},
				{pods{"n": {}}, pods{"a": {0, 120}, "c": {71, 5010}}},
			},
			Counts{}, Counts{1, 30}, Inconclusive,
		},
		"a scrape fails": {
			[]round{{pods{"n": {}}, pods{"o": {7, 5000}}}, {pods{"n": {}}, nil}, {nil, pods{"o": {}}}, {pods{"n": {}}, pods{"o": {7, 5030}}}},
			Counts{}, Counts{0, 30}, Inconclusive,
		},
		"errors that are not weighed yet hold up a pass": {
			[]round{{pods{"n": {}}, pods{"o": {}}}, {pods{"n": {900, 5000}}, pods{"o": {0, 5000}}}},
			Counts{900, 5000}, Counts{0, 5000}, Inconclusive,
		},
		"they fail it a scrape later": {
			[]round{
				{pods{"n": {}}, pods{"o": {}}}, {pods{"n": {20, 100}}, pods{"o": {0, 900}}}, {pods{"n": {20, 101}}, pods{"o": {0, 905}}},
				{pods{"n": {20, 101}}, pods{"o": {0, 909}}},
			},
			Counts{20, 101}, Counts{0, 909}, Worse,
		},
		"one stray error": {
			[]round{{pods{"n": {}}, pods{"o": {}}}, {pods{"n": {1, 500}}, pods{"o": {0, 4500}}}},
			Counts{1, 500}, Counts{0, 4500}, Good,
		},
	} {
		t.Run(name, func(t *testing.T) {
			var comparison Comparison
			for i, r := range c.rounds {
				comparison.Observe(time.Unix(0, 0).Add(time.Duration(i)*longestScrape*7/10), r.onNew, r.onOld)
			}
			if got := comparison.Outcome(1); got != c.want || comparison.New != c.onNew || comparison.Old != c.onOld {
				t.Errorf("got %v with %+v and %+v, want %v with %+v and %+v", got, comparison.New, comparison.Old, c.want, c.onNew, c.onOld)
			}
		})
	}
}
