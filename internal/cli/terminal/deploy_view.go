package terminal

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/landfall-dev/landfall/internal/app/deploy"
	"github.com/landfall-dev/landfall/internal/app/project"
	"github.com/landfall-dev/landfall/rollout"
)

// DeployOptions say where and how a [DeployView] prints.
type DeployOptions struct {
	Out, Err *Stream
	// JSON leaves Out to the caller, and sends all that people read to Err.
	JSON, Quiet bool
	Environment project.Environment
}

// DeployView prints the progress of releases that run at once. Each line starts with its release's name, and the lines
// of a result stay together.
type DeployView struct {
	options DeployOptions
	width   int
	mu      sync.Mutex
}

// NewDeployView returns a view that has printed nothing.
func NewDeployView(options DeployOptions) *DeployView {
	const widest = 24
	if options.JSON {
		options.Out = options.Err
	}
	v := &DeployView{options: options}
	for _, release := range options.Environment.Releases {
		v.width = max(v.width, min(len(release.Name), widest))
	}
	return v
}

// releaseWriter starts each line with the name of one release.
type releaseWriter struct {
	view  *DeployView
	to    io.Writer
	label string
	// pending is what has not been printed: part of a line, or all that was written while held is set.
	pending []byte
	held    bool
}

// label returns a stream that is no terminal, since several live views cannot share a screen.
func (v *DeployView) label(s *Stream, target deploy.Target) (*Stream, *releaseWriter) {
	name := fmt.Sprintf("%-*s", v.width, target.Release)
	if len(v.options.Environment.Contexts) > 1 {
		name = target.Context + "/" + name
	}
	writer := &releaseWriter{view: v, to: s.Writer, label: s.inert(s.paint(accent, name+" |"))}
	stream := *s
	stream.Writer, stream.terminal = writer, false
	return &stream, writer
}

func (l *releaseWriter) Write(text []byte) (int, error) {
	l.view.mu.Lock()
	defer l.view.mu.Unlock()
	l.pending = append(l.pending, text...)
	l.flush()
	return len(text), nil
}

func (l *releaseWriter) hold(held bool) {
	l.view.mu.Lock()
	defer l.view.mu.Unlock()
	l.held = held
	l.flush()
}

func (l *releaseWriter) flush() {
	end := bytes.LastIndexByte(l.pending, '\n') + 1
	if l.held || end == 0 {
		return
	}
	var text strings.Builder
	for line := range strings.Lines(string(l.pending[:end])) {
		text.WriteString(l.label)
		if line != "\n" {
			text.WriteByte(' ')
		}
		text.WriteString(line)
	}
	l.pending = l.pending[end:]
	_, _ = io.WriteString(l.to, text.String()) // If the output fails, there is nowhere to report it.
}

// releaseView is apply's view, on labelled streams.
type releaseView struct {
	run   *Run
	out   *releaseWriter
	err   *Stream
	quiet bool
	// where is the flag that a suggested command needs to reach the release's cluster.
	where string
}

// Start returns the view of one release.
func (v *DeployView) Start(target deploy.Target) deploy.View {
	out, held := v.label(v.options.Out, target)
	err, _ := v.label(v.options.Err, target)
	own := &releaseView{out: held, err: err, quiet: v.options.Quiet}
	if target.Context != "" {
		own.where = " --context " + target.Context
	}
	// The run uses the namespace only to end the commands that it suggests.
	own.run = NewRun(RunOptions{Out: out, Err: err, Quiet: v.options.Quiet, Namespace: target.Namespace + own.where})
	return own
}

// withContext returns a copy of a result, whose suggested commands name the context.
func (v *releaseView) withContext(result *rollout.Result) *rollout.Result {
	if result == nil {
		return nil
	}
	named := *result
	named.Problems = slices.Clone(result.Problems)
	for i, problem := range named.Problems {
		if strings.HasPrefix(problem.Hint, "More: ") {
			named.Problems[i].Hint += v.where
		}
	}
	return &named
}

func (v *releaseView) Show(event rollout.Event) {
	if event.Type == rollout.EventRollback {
		event.Result = v.withContext(event.Result)
		v.out.hold(true)
		defer v.out.hold(false)
	}
	v.run.Show(event)
}

func (v *releaseView) Finish(o deploy.Outcome) {
	result := v.withContext(o.Result)
	// The table says enough of a release in which nothing happened.
	if o.Succeeded() && (v.quiet || len(o.Written()) == 0) {
		result = nil
	}
	v.out.hold(true)
	v.run.Finish(result, o.Err)
	v.out.hold(false)
	if o.Suspended {
		v.err.Warning("skipped, since " + o.Skipped)
	}
	printError(v.err, o.Err)
}

// printError writes all of an error's lines at once.
func printError(s *Stream, err error) {
	if err == nil || errors.Is(err, context.Canceled) {
		return
	}
	lines := strings.Split(errorText(err), "\n")
	for i, line := range lines {
		lines[i] = Sanitize(line)
	}
	s.Printf("%s %s\n", s.paint(bad, "error:"), strings.Join(lines, "\n"))
}

func errorText(err error) string {
	return strings.ReplaceAll(err.Error(), context.DeadlineExceeded.Error(), "timed out")
}

// diffView prints only notices. The changes and the errors come at the end, in the order of the file.
type diffView struct{ Progress }

func (v diffView) Finish(deploy.Outcome) { v.Stop() }

// StartDiff is Start for a release whose changes are being worked out.
func (v *DeployView) StartDiff(target deploy.Target) deploy.View {
	err, _ := v.label(v.options.Err, target)
	return diffView{NewNotices(err)}
}
