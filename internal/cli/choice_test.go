package cli_test

import "testing"

func TestAFlagThatChoosesTakesOneValue(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	for _, words := range []string{
		"delete pods -l first -l second", "drain absent --spare first --spare second", "cordon -l first -l second", "watch -f first -f second",
	} {
		s.expect(2, `already has "first"`, words)
	}
}

func TestAVersionThatIsGoneIsNotAKindThatIsGone(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.expect(2, "has that kind as batch/v1", "delete cronjobs.v1beta1.batch/report")
	s.expect(2, "has that kind as batch/v1", "delete cronjobs.v1beta1.batch -l app=report")
	s.expect(0, "no such kind", "delete jobs.gone.example.com/report")
}

func TestAboutNeedsEventsAmongTheKinds(t *testing.T) {
	t.Parallel()
	newShell(t).expect(2, "only Kubernetes Events", "watch configmaps,secrets --about tier=web")
}
