package session

import (
	"context"
	"slices"
	"time"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/k8s/routing"
	"github.com/landfall-dev/landfall/internal/k8s/ruleset"
	"github.com/landfall-dev/landfall/manifest"
)

// AddKeptRules has the session judge by a revision's rules too. For a kind that has both, the session's own rule wins
// unless keptWin is set. It replaces the follower, so it must come before anything is followed. A rule that does not
// compile must not stop a rollback.
func (s *Session) AddKeptRules(ctx context.Context, kept []health.Rule, keptWin bool) error {
	lower, upper := ruleset.Resolve(ctx, s.Cluster, kept), s.Rules
	if keptWin {
		lower, upper = upper, lower
	}
	rules := ruleset.Overlay(lower, upper)
	rules = slices.CompactFunc(rules, func(a, b health.Rule) bool { return a.Kind == b.Kind })
	rules = slices.DeleteFunc(rules, func(rule health.Rule) bool {
		_, err := health.CompileRules([]health.Rule{rule})
		if err != nil {
			s.Warnf(manifest.ID{}, "a health rule that the revision keeps is not used: %v", err)
		}
		return err != nil
	})
	if slices.Equal(rules, s.Rules) {
		return nil
	}
	s.Rules = rules
	policy := s.Policy
	policy.Timeout = max(s.TimeLeft(), time.Nanosecond) // Zero would mean the default.
	policy.HealthRules = s.Rules
	follower, err := s.Follower.Beside(routing.WithOutlook(ctx, routing.Outlook{Replacing: true}), policy)
	if err != nil {
		return err
	}
	s.Follower.Close()
	s.Follower = follower
	return nil
}
