package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/spf13/cobra"

	"github.com/landfall-dev/landfall/internal/app/deploy"
	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/app/project"
	"github.com/landfall-dev/landfall/internal/base/interrupt"
	"github.com/landfall-dev/landfall/internal/cli/terminal"
	"github.com/landfall-dev/landfall/internal/source/sops"
	"github.com/landfall-dev/landfall/manifest"
)

// projectFlags choose releases of a landfall.yaml, for deploy and for diff.
type projectFlags struct {
	file, environment string
	only              []string
	parallel          int
	// timeout is empty unless it replaces those of the file.
	timeout op.Duration
	cmd     *cobra.Command
}

func addProjectFlags(cmd *cobra.Command, fileShorthand string) *projectFlags {
	f := &projectFlags{cmd: cmd}
	cmd.Flags().StringVarP(&f.file, "file", fileShorthand, project.FileName, "the `FILE` that says what runs where, or its folder")
	cmd.Flags().StringSliceVar(&f.only, "only", nil, "take only this `RELEASE` of the file, and not those that it needs (repeatable)")
	cmd.Flags().IntVar(&f.parallel, "parallel", deploy.DefaultParallel, "how many of the file's releases to run at once")
	refuseRepeats(cmd, "file")
	_ = cmd.MarkFlagFilename("file", "yaml", "yml")
	return f
}

func (f *projectFlags) check() error {
	timeout, _ := f.timeout.Parse() // The flag has parsed it.
	switch {
	case f.file == "":
		return usageErrorf("--file is empty")
	case f.parallel < 1:
		return usageErrorf("--parallel must be 1 or more")
	case f.timeout != "" && timeout <= 0:
		return usageErrorf("--timeout must be more than 0")
	case f.cmd.Flags().Changed("only") && len(f.only) == 0:
		// That is most likely an unset variable, and must not come to mean every release.
		return usageErrorf("--only is empty")
	}
	return nil
}

func (f *projectFlags) completeEnvironment(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	var names []string
	if p, err := project.Read(f.file); err == nil && len(args) == 0 {
		for _, environment := range p.Environments {
			names = append(names, environment.Name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// deployment is what the flags choose.
type deployment struct {
	project     *project.Project
	environment project.Environment
	plan        *deploy.Plan
	options     deploy.Options
}

// openProject reads the file, and checks the flags and the kubeconfig against it. With an error, it returns as much as it has.
func (a *app) openProject(f *projectFlags) (d deployment, err error) {
	if err := f.check(); err != nil {
		return d, err
	}
	d.options = deploy.Options{Connect: a.connectTo, Parallel: f.parallel, Timeout: f.timeout}
	d.project, err = project.Read(f.file)
	if err != nil {
		return d, err
	}
	d.environment, err = d.project.Environment(f.environment)
	if err != nil {
		return d, err
	}
	d.plan, err = deploy.NewPlan(d.project, d.environment, f.only)
	if err != nil {
		return d, err
	}
	return d, a.checkEnvironment(d.project, d.environment)
}

// checkEnvironment finds a misspelt context before the clusters ahead of it are written.
func (a *app) checkEnvironment(p *project.Project, environment project.Environment) error {
	if err := a.checkContexts(environment.Contexts...); err != nil || len(environment.Contexts) == 0 {
		return err
	}
	kubeconfig, err := a.connection.ToRawKubeConfigLoader().RawConfig()
	if err != nil {
		return fmt.Errorf("read kubeconfig: %w", err)
	}
	var missing manifest.Errors
	for _, name := range environment.Contexts {
		if kubeconfig.Contexts[name] == nil {
			message := fmt.Sprintf("the kubeconfig has no context %q%s", name, project.Suggest(name, slices.Sorted(maps.Keys(kubeconfig.Contexts))))
			missing = append(missing, &manifest.Error{File: p.File, Line: environment.ContextsLine, Message: message})
		}
	}
	if len(missing) > 0 {
		return missing
	}
	return nil
}

func (a *app) loadPlan(ctx context.Context, plan *deploy.Plan) error {
	var mu sync.Mutex
	warned := map[manifest.Error]bool{}
	loader := project.Loader{Keys: sops.KeysFromEnvironment(), Warn: func(warning *manifest.Error) {
		mu.Lock()
		defer mu.Unlock()
		if !warned[*warning] && len(warned) < manifest.MaxListed {
			a.err.Warning(warning.Error())
		}
		warned[*warning] = true
	}}
	if err := interrupt.Do(ctx, func() error { return plan.Load(ctx, loader) }); err != nil {
		return err
	}
	if len(warned) > manifest.MaxListed {
		a.err.Line("and " + terminal.Plural(len(warned)-manifest.MaxListed, "more warning"))
	}
	return nil
}
