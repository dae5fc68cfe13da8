package plan

import "github.com/landfall-dev/landfall/rollout"

// Options are what the user asks of a run. Package op fills them from flags and jobs, and package release from the
// options that it exports. Those with the same name as a field of release.Options are documented there.
type Options struct {
	Name                  string
	Policy                rollout.Policy
	RollbackOnFailure     bool
	DryRun                bool
	SkipPreflight         bool
	Recreate              bool
	Adopt                 bool
	DeleteData            bool
	RestartOnConfigChange bool
	RevertEdits           bool
	CreateNamespace       bool
	Hooks                 bool
	NoHooks               bool
	Force                 bool
	ReuseValues           bool
	KeepObjects           bool
	Message               string
	Commit                string
	Concurrency           int
	History               int
	Progress              func(rollout.Event)
}
