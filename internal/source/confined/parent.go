package confined

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"

	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

var errTimeIsUp = errors.New("the time is up")

// overLimit is an input error, since the same chart would fail again.
func overLimit(format string, args ...any) error {
	return manifest.Errors{{Message: "the chart " + fmt.Sprintf(format, args...) + ", which is the agent's limit"}}
}

// run carries out an order in a new process. The time starts once the process does.
func (p *Pool) run(ctx context.Context, owner string, cluster *kube.Cluster, o order) (r *report, err error) {
	err = p.inTurn(ctx, owner, func() error {
		limited, cancel := context.WithTimeoutCause(ctx, p.time, errTimeIsUp)
		defer cancel()
		server := &reader{cluster: cluster}
		r, err = runProcess(limited, o, server)
		switch {
		case err == nil && r.Failure != nil:
			return r.Failure
		case err == nil || limited.Err() == nil:
			return err
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case server.outage != nil:
			return fmt.Errorf("render the chart: %w: %w", kube.ErrUnreachable, server.outage)
		}
		return overLimit("was stopped after %s", p.time)
	})
	return r, err
}

func runProcess(ctx context.Context, o order, server *reader) (*report, error) {
	program, err := ownProgram()
	if err != nil {
		return nil, fmt.Errorf("start the chart's renderer: %w", err)
	}
	var lastWords head
	cmd := exec.CommandContext(ctx, program, entry)
	cmd.Env = []string{} // With nil, the child would inherit ours.
	cmd.Stderr = &lastWords
	toChild, inputErr := cmd.StdinPipe()
	fromChild, outputErr := cmd.StdoutPipe()
	if err := errors.Join(inputErr, outputErr); err != nil {
		return nil, fmt.Errorf("start the chart's renderer: %w", err)
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("start the chart's renderer: %w", err)
	}
	output := &io.LimitedReader{R: fromChild, N: mostOutputBytes}
	r, err := converse(ctx, json.NewEncoder(toChild), json.NewDecoder(output), o, server)
	_ = cmd.Process.Kill() // It may have ended already.
	_ = cmd.Wait()         // The report says how it went, or else the lack of one.
	switch {
	case err == nil:
		return r, nil
	case output.N == 0:
		return nil, overLimit("renders to more than %d MiB", mostOutputBytes>>20)
	case lastWords.tellOfMemory():
		return nil, overLimit("needs more than %d MiB of memory", mostMemory>>20)
	}
	// What the child printed is left out, since a panic can quote a value.
	return nil, fmt.Errorf("the chart's renderer ended without a result (%s)", cmd.ProcessState)
}

func converse(ctx context.Context, to *json.Encoder, from *json.Decoder, o order, server *reader) (*report, error) {
	if err := to.Encode(o); err != nil {
		return nil, err
	}
	for {
		var m message
		if err := from.Decode(&m); err != nil {
			return nil, err
		}
		if m.Report != nil {
			m.Report.clip()
			return m.Report, nil
		}
		if m.Question == nil {
			return nil, errors.New("an empty message")
		}
		if err := to.Encode(server.answer(ctx, *m.Question)); err != nil {
			return nil, err
		}
	}
}

// head keeps the start of a child's standard error, where Go's runtime says why it ends a program.
type head struct{ text []byte }

func (h *head) Write(data []byte) (int, error) {
	const most = 4096
	h.text = append(h.text, data[:min(len(data), most-len(h.text))]...)
	return len(data), nil
}

func (h *head) tellOfMemory() bool {
	return bytes.Contains(h.text, []byte(outOfMemory)) || bytes.Contains(h.text, []byte("cannot allocate memory"))
}
