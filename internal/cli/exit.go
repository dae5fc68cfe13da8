package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/engine"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

const (
	exitOK          = 0
	exitNo          = 1
	exitBadInput    = 2
	exitTimeout     = 3
	exitCouldNotAsk = 4
	exitInterrupted = 130
)

// exitStatus ends a command with a code and no message, because the command has already printed its result.
type exitStatus int

func (s exitStatus) Error() string { return "exit status " + strconv.Itoa(int(s)) }

// codedError is printed, and then ends the command with its code.
type codedError struct {
	error
	code int
}

func (e codedError) Unwrap() error { return e.error }

func usageErrorf(format string, args ...any) error {
	return codedError{fmt.Errorf(format, args...), exitBadInput}
}

func verdictStatus(verdict rollout.Verdict) error {
	switch verdict {
	case rollout.Healthy, rollout.Unknown:
		return nil
	case rollout.Timeout:
		return exitStatus(exitTimeout)
	default:
		return exitStatus(exitNo)
	}
}

// runCode is what apply would exit with after one run, whose result may be nil. A command that makes several runs exits
// with the highest.
func runCode(result *rollout.Result, err error) int {
	switch {
	case errors.Is(err, context.Canceled):
		return exitInterrupted
	case errors.Is(err, engine.ErrPruneLimit):
		return exitNo
	case err != nil:
		return exitCode(err)
	case result == nil:
		return exitOK
	}
	status, _ := errors.AsType[exitStatus](verdictStatus(result.Verdict))
	return int(status)
}

// exit prints the error that ended a command, and returns the exit code.
func (a *app) exit(ctx context.Context, cmd *cobra.Command, err error) int {
	var (
		status exitStatus
		input  manifest.Errors
	)
	switch {
	case err == nil:
		return exitOK
	case errors.As(err, &status):
		return int(status)
	case ctx.Err() != nil:
		a.err.Line("interrupted")
		return exitInterrupted
	case !a.started:
		a.err.Lines(fmt.Sprintf("error: %v\nSee '%s --help'.", err, cmd.CommandPath()))
		return exitBadInput
	case errors.As(err, &input):
		a.err.Lines(err.Error())
	default:
		a.err.Lines("error: " + strings.ReplaceAll(err.Error(), context.DeadlineExceeded.Error(), "timed out"))
	}
	return exitCode(err)
}

// exitCode maps an error's class to an exit code.
func exitCode(err error) int {
	if coded, ok := errors.AsType[codedError](err); ok {
		return coded.code
	}
	// A run that could not get or keep the release's lock exits as locked, even if it timed out as well.
	if op.Locked.Matches(err) {
		return exitCouldNotAsk
	}
	switch op.ClassOf(err) {
	case op.Invalid:
		return exitBadInput
	case op.Timeout:
		return exitTimeout
	case op.NotFound:
		return exitNo
	default:
		return exitCouldNotAsk
	}
}
