package journal

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Errors of the stream of jobs.
var (
	// ErrOvertaken means that a conditional write was refused, because another process added an entry to the job first.
	ErrOvertaken = errors.New("another process has written to the job since")
	ErrNoInput   = errors.New("the job's input is gone")
)

// codeWriteUnderWay is a cluster's answer while another conditional write to the subject awaits its quorum.
const codeWriteUnderWay jetstream.ErrorCode = 10164

// Extend adds an entry to a job's chain if the chain still ends at after, which is 0 for a new job. It retries until
// it knows the outcome. Every body must be unique: after a lost reply, Extend recognises its own write by the body.
func (l *JobLog) Extend(ctx context.Context, job, kind string, after uint64, body []byte) (sequence uint64, err error) {
	subject := "run." + job + "." + kind
	overtaken := false
	err = l.journal.retryRequest(ctx, func() error {
		var sent []byte
		sequence, err = l.stream.write(subject, "part."+job+".any", body, nats.Header{}, func(message *nats.Msg) (uint64, error) {
			if message.Subject != l.stream.prefix+subject {
				return l.stream.publish(ctx, message)
			}
			sent = message.Data
			return l.stream.publish(ctx, message, jetstream.WithExpectLastSequenceForSubject(after, l.stream.prefix+chainOf(job)))
		})
		refusal, refused := errors.AsType[*jetstream.APIError](err)
		if !refused || refusal.ErrorCode != jetstream.JSErrCodeStreamWrongLastSequence && refusal.ErrorCode != codeWriteUnderWay {
			return err
		}
		next, err := l.fromLeader(ctx, storedQuery{From: after + 1, Next: l.stream.prefix + chainOf(job)})
		if err == nil && next.Sequence == 0 && refusal.ErrorCode == codeWriteUnderWay {
			return refusal
		}
		sequence = next.Sequence
		overtaken = err == nil && !bytes.Equal(next.Data, sent)
		return err
	})
	switch {
	case err != nil:
		return 0, fmt.Errorf("store the job: %w", err)
	case overtaken:
		return 0, ErrOvertaken
	}
	l.announce(job)
	if kind == KindState {
		l.announce("")
	}
	return sequence, nil
}

// Ask stores a request about a job, without disturbing its chain.
func (l *JobLog) Ask(ctx context.Context, job string, body []byte) error {
	err := l.put(ctx, "ask."+job+"."+KindState, "part."+job+".any", body)
	l.announce("")
	return err
}

// PutInput stores what a job is to do.
func (l *JobLog) PutInput(ctx context.Context, ticket string, body []byte) error {
	return l.put(ctx, "input."+ticket+".whole", "input."+ticket+".part", body)
}

func (l *JobLog) put(ctx context.Context, subject, partSubject string, body []byte) error {
	return l.journal.retryRequest(ctx, func() error {
		_, err := l.stream.write(subject, partSubject, body, nats.Header{}, func(message *nats.Msg) (uint64, error) {
			return l.stream.publish(ctx, message)
		})
		return err
	})
}

// Input returns what PutInput stored, or ErrNoInput.
func (l *JobLog) Input(ctx context.Context, ticket string) (body []byte, err error) {
	subject := "input." + ticket + ".whole"
	err = l.journal.retryRequest(ctx, func() error {
		records, err := l.stream.fetch(ctx, subject, 1, 1)
		if err == nil && len(records) > 0 {
			body = records[0].body
			return nil
		}
		last, leaderErr := l.fromLeader(ctx, storedQuery{Last: l.stream.prefix + subject})
		if leaderErr != nil || last.Sequence == 0 {
			return leaderErr
		}
		return errors.Join(errors.New("a server lags behind"), err)
	})
	if err == nil && body == nil {
		return nil, ErrNoInput
	}
	return body, err
}

// Inputs returns the tickets of all stored inputs.
func (l *JobLog) Inputs(ctx context.Context) ([]string, error) {
	ctx, cancel := l.journal.limit(ctx)
	defer cancel()
	handle, err := l.journal.js.Stream(ctx, l.stream.name)
	if err != nil {
		return nil, err
	}
	info, err := handle.Info(ctx, jetstream.WithSubjectFilter(l.stream.prefix+"input.*.*"))
	if err != nil {
		return nil, err
	}
	var tickets []string
	for subject := range info.State.Subjects {
		tickets = append(tickets, strings.Split(strings.TrimPrefix(subject, l.stream.prefix), ".")[1])
	}
	slices.Sort(tickets)
	return slices.Compact(tickets), nil
}

// DeleteInput removes an input. It tries once.
func (l *JobLog) DeleteInput(ctx context.Context, ticket string) error {
	return l.purge(ctx, jetstream.WithPurgeSubject(l.stream.prefix+"input."+ticket+".*"))
}

// Forget removes a job's entries up to and including last. A later job with the same id keeps its entries.
func (l *JobLog) Forget(ctx context.Context, job string, last uint64) error {
	return l.purge(ctx, jetstream.WithPurgeSubject(l.stream.prefix+"*."+job+".*"), jetstream.WithPurgeSequence(last+1))
}

func (l *JobLog) purge(ctx context.Context, options ...jetstream.StreamPurgeOpt) error {
	ctx, cancel := l.journal.limit(ctx)
	defer cancel()
	return l.stream.handle.Purge(ctx, options...)
}

// Harden syncs the stored jobs to disk, so that they survive a power cut. It does nothing with external servers.
// The server's own setting for this would slow the feed down as well, so Harden syncs the files of this one stream.
func (l *JobLog) Harden() error {
	if l.IsShared() {
		return nil
	}
	dir := filepath.Join(l.journal.embedded.streamsDir(), l.stream.name, "msgs")
	files, err := os.ReadDir(dir)
	if err != nil {
		return l.journal.explain(err)
	}
	for _, file := range files {
		info, err := file.Info()
		if err != nil || filepath.Ext(file.Name()) != ".blk" || time.Since(info.ModTime()) > time.Minute {
			continue // removed since, or synced long ago
		}
		if err := syncFile(filepath.Join(dir, file.Name()), os.O_RDWR); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return l.journal.explain(err)
		}
	}
	_ = syncFile(dir, os.O_RDONLY) // Windows cannot sync a folder
	return nil
}

func syncFile(path string, mode int) error {
	file, err := os.OpenFile(path, mode, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
