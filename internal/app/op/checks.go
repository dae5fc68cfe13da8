package op

import (
	"fmt"

	"github.com/landfall-dev/landfall/internal/k8s/check"
)

// validateChecks checks the options Checks and Bake.
func (o FollowOptions) validateChecks() error {
	bake, _ := o.Bake.Parse() // Policy reports a malformed one.
	switch {
	case !o.Waits() && (len(o.Checks) > 0 || bake > 0):
		return &OptionError{
			ForJSON:  "checks and bake need a verdict, so wait cannot be false",
			ForFlags: "--check, --checks and --bake need a verdict, so they cannot go with --wait=false",
		}
	case len(o.Checks) > check.Most:
		message := fmt.Sprintf("there are %d checks, and a run takes at most %d", len(o.Checks), check.Most)
		return &OptionError{ForJSON: message, ForFlags: message}
	}
	for i, c := range o.Checks {
		if _, err := check.Parse(check.Spec(c)); err != nil {
			return &OptionError{ForJSON: fmt.Sprintf("checks[%d]: %v", i, err), ForFlags: "--check: " + err.Error()}
		}
	}
	return nil
}
