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
	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/base/smallfile"
	"github.com/landfall-dev/landfall/internal/k8s/helmvalues"
	"github.com/landfall-dev/landfall/manifest"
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

// given reports whether the command is to run through an agent. An empty --agent counts too, because an unset variable
// must not send the change to the kubeconfig's cluster.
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
		roots, err = smallfile.Read(path)
		if err != nil {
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

// runRemotely runs a job, and returns its result and error as if the request had run in this process.
func (a *app) runRemotely(ctx context.Context, c *client.Client, spec job.Spec, progress op.Progress) (*rollout.Result, error) {
	// The namespace is chosen as it is locally, but a pipeline need have no kubeconfig.
	spec.Namespace = a.namespaceFlag()
	if spec.Namespace == "" {
		spec.Namespace, _, _ = a.connection.ToRawKubeConfigLoader().Namespace()
	}
	ended, err := c.Run(ctx, spec, progress)
	switch {
	case errors.Is(err, client.ErrLostSight) && ctx.Err() != nil:
		a.err.Warning(err.Error()) // "interrupted" alone would say that the job has stopped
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

// setImageRemotely is runEdit through an agent. request must be the one that the flags fill.
func (a *app) setImageRemotely(ctx context.Context, remote *remoteFlags, flags *editFlags, name []string, request *op.SetImage) error {
	c, err := remote.client()
	if err != nil {
		return err
	}
	if err := flags.parse(); err != nil {
		return err
	}
	spec, err := job.SpecOf(*request)
	if err != nil {
		return err
	}
	// Only the agent can ask the cluster what a short name such as "deploy" means.
	spec.Target = strings.Join(name, "/")
	return a.runChange(flags.output, func(progress op.Progress) (*rollout.Result, error) {
		return a.runRemotely(ctx, c, spec, progress)
	})
}

func (a *app) applyRemotely(
	ctx context.Context, remote *remoteFlags, input *inputFlags, output *outputFlag, request op.Apply, report *applyReport,
) error {
	c, err := remote.client()
	if err != nil {
		return err
	}
	request.Input, err = a.load(ctx, input)
	if err != nil {
		return nothingApplied(err)
	}
	spec, err := job.SpecOf(request)
	if err != nil {
		return err
	}
	return a.runChange(output, func(progress op.Progress) (*rollout.Result, error) {
		result, err := a.runRemotely(ctx, c, spec, progress)
		report.result = result
		if failure, ok := errors.AsType[*job.Failure](err); ok && len(failure.InputErrors) > 0 && request.Chart == nil {
			locateInputErrors(failure, request.Objects, request.Decrypted)
		}
		if result == nil {
			err = nothingApplied(err)
		}
		return result, err
	})
}

// locateInputErrors moves each of a job's input errors to the line of its field. The agent has the objects but not
// their files, so it knows only the line where each object starts, and not how a value was spelt.
func locateInputErrors(failure *job.Failure, objects []manifest.Object, decrypted []string) {
	byStart := map[manifest.Error]manifest.Object{}
	for _, object := range objects {
		byStart[manifest.Error{File: object.File, Line: object.Line, Object: object.ID()}] = object
	}
	withoutMessage := func(inputError manifest.Error) manifest.Error {
		inputError.Message = ""
		return inputError
	}
	// Where the same error is found locally, its message is better: it quotes the value as the file has it.
	localMessages := map[manifest.Error]string{}
	localErrors, _ := errors.AsType[manifest.Errors](manifest.Validate(objects))
	helmvalues.ConcealIn(localErrors, decrypted)
	for _, local := range localErrors {
		localMessages[withoutMessage(*local)] = local.Message
	}
	before := failure.InputErrors.Error()
	for _, remote := range failure.InputErrors {
		if object, found := byStart[manifest.Error{File: remote.File, Line: remote.Line, Object: remote.Object}]; found {
			remote.Line = object.ErrorAt(remote.Field, "").Line
			remote.Message = cmp.Or(localMessages[withoutMessage(*remote)], remote.Message)
		}
	}
	slices.SortStableFunc(failure.InputErrors, func(a, b *manifest.Error) int {
		return cmp.Or(strings.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	failure.Message = strings.Replace(failure.Message, before, failure.InputErrors.Error(), 1)
}
