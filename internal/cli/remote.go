package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/landfall-dev/landfall/internal/agent/client"
	"github.com/landfall-dev/landfall/internal/agent/job"
	"github.com/landfall-dev/landfall/internal/base/smallfile"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/release"
	"github.com/landfall-dev/landfall/rollout"
)

// remoteFlags send a command to an agent as a job.
type remoteFlags struct {
	cmd     *cobra.Command
	url, ca string
}

func addRemoteFlags(cmd *cobra.Command) *remoteFlags {
	r := &remoteFlags{cmd: cmd}
	cmd.Flags().StringVar(&r.url, "agent", "", "run through the agent at this `URL`, with the token in $LANDFALL_TOKEN")
	cmd.Flags().StringVar(&r.ca, "agent-ca", "", "a `FILE` of certificates to trust for the agent (or $LANDFALL_AGENT_CA)")
	return r
}

// given holds for an empty value too: an unset variable must not send the change to the kubeconfig's cluster.
func (r *remoteFlags) given() bool { return r.cmd.Flags().Changed("agent") || r.ca != "" }

func (r *remoteFlags) client() (*client.Client, error) {
	for _, name := range []string{"as", "as-group", "as-uid", "token", "user", "server", "cluster"} {
		if r.cmd.Flags().Changed(name) {
			return nil, usageErrorf("--%s cannot go with --agent: the job runs in the agent's cluster, as the user of LANDFALL_TOKEN", name)
		}
	}
	var (
		roots []byte
		err   error
	)
	if path := cmp.Or(r.ca, os.Getenv("LANDFALL_AGENT_CA")); path != "" {
		if roots, err = smallfile.Read(path); err != nil {
			return nil, usageErrorf("--agent-ca: %v", err)
		}
	}
	token := strings.TrimSpace(os.Getenv("LANDFALL_TOKEN"))
	c, err := client.New(r.url, token, roots)
	switch {
	case err != nil:
		return nil, usageErrorf("--agent: %v", err)
	case token == "" || strings.ContainsAny(token, " \r\n"):
		return nil, usageErrorf("--agent needs a token in LANDFALL_TOKEN; make one with: kubectl create token ACCOUNT --audience landfall")
	}
	return c, nil
}

// runRemotely returns what the library returned to the agent.
func (a *app) runRemotely(ctx context.Context, c *client.Client, spec job.Spec, progress func(rollout.Event)) (*rollout.Result, error) {
	// The namespace is chosen as it is locally, but a pipeline need have no kubeconfig.
	if spec.Namespace = a.namespaceFlag(); spec.Namespace == "" {
		spec.Namespace, _, _ = a.connection.ToRawKubeConfigLoader().Namespace()
	}
	ended, err := c.Run(ctx, spec, progress)
	switch {
	case errors.Is(err, client.ErrLostSight) && ctx.Err() != nil:
		a.err.warning(err.Error()) // "interrupted" alone would say that the job has stopped
	case err != nil:
	case ended.State == job.Cancelled:
		err = codedError{ended.Error, exitInterrupted}
	case ended.Error != nil:
		err = ended.Error
	case ended.Rollout() == nil:
		err = errors.New("the agent's answer holds no result")
	}
	return ended.Rollout(), err
}

func (a *app) setImageRemotely(ctx context.Context, remote *remoteFlags, flags *editFlags, name []string, images []rollout.Image) error {
	c, err := remote.client()
	if err != nil {
		return err
	}
	return a.runEdit(flags, func(options rollout.Options) (*rollout.Result, error) {
		spec := job.Spec{Type: job.SetImage, Target: strings.Join(name, "/"), RollbackOnFailure: options.RollbackOnFailure, DryRun: options.DryRun}
		for _, image := range images {
			spec.Images = append(spec.Images, job.Image(image))
		}
		return a.runRemotely(ctx, c, spec.WithPolicy(options.Policy), options.Progress)
	})
}

func (a *app) applyRemotely(ctx context.Context, remote *remoteFlags, input *inputFlags, output *outputFlag, options release.Options) error {
	c, err := remote.client()
	if err != nil {
		return err
	}
	objects, err := a.read(ctx, input)
	if err != nil {
		return nothingApplied(err)
	}
	spec := job.Spec{
		Type: job.Apply, Release: options.Name, RollbackOnFailure: options.RollbackOnFailure, DryRun: options.DryRun, Preflight: new(!options.SkipPreflight),
		Recreate: options.Recreate, Adopt: options.Adopt, DeleteData: options.DeleteData, RestartOnConfigChange: options.RestartOnConfigChange,
		RevertEdits: options.RevertEdits, Concurrency: options.Concurrency,
	}.WithPolicy(options.Policy)
	if spec.Release != "" {
		spec.History = options.History
	}
	for _, object := range objects {
		content, err := object.MarshalJSON()
		if err != nil {
			return err
		}
		spec.Manifests = append(spec.Manifests, job.Manifest{Name: object.File, Line: cmp.Or(object.Line, -1), Content: string(content)})
	}
	return a.runChange(output, func(progress func(rollout.Event)) (*rollout.Result, error) {
		result, err := a.runRemotely(ctx, c, spec, progress)
		if failure, ok := errors.AsType[*job.Failure](err); ok && len(failure.Faults) > 0 {
			placeFaults(failure, objects)
		}
		if result == nil {
			err = nothingApplied(err)
		}
		return result, err
	})
}

// placeFaults puts each fault on the line of its field. The agent has the objects but not the files, so it knows only
// where each object starts, and not how a value was spelt.
func placeFaults(failure *job.Failure, objects []manifest.Object) {
	var local manifest.Errors
	errors.As(manifest.Validate(objects), &local)
	byStart, spelt := map[manifest.Error]manifest.Object{}, map[manifest.Error]string{}
	for _, object := range objects {
		byStart[manifest.Error{File: object.File, Line: object.Line, Object: object.ID()}] = object
	}
	withoutMessage := func(fault manifest.Error) manifest.Error { fault.Message = ""; return fault }
	for _, fault := range local {
		spelt[withoutMessage(*fault)] = fault.Message
	}
	before := failure.Faults.Error()
	for _, fault := range failure.Faults {
		if object, found := byStart[manifest.Error{File: fault.File, Line: fault.Line, Object: fault.Object}]; found {
			fault.Line = object.ErrorAt(fault.Field, "").Line
			fault.Message = cmp.Or(spelt[withoutMessage(*fault)], fault.Message)
		}
	}
	slices.SortStableFunc(failure.Faults, func(a, b *manifest.Error) int {
		return cmp.Or(strings.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	failure.Message = strings.Replace(failure.Message, before, failure.Faults.Error(), 1)
}
