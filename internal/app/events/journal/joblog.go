package journal

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// The subjects of the stream of jobs:
//
//	run.ID.KIND       a job's chain: each entry is written on condition of the one before it
//	ask.ID.state      a request from outside the chain, such as to cancel
//	part.ID.any       the start of a large entry
//	input.TICKET.*    what a job is to do, until it ends
const (
	// KindState is the kind of entry that every replica reads. The others are read by job.
	KindState = "state"

	anyState = "*.*." + KindState
	// jobMaxAge is a safety net. Agents remove old jobs much sooner, so it matters only when no agent is running.
	jobMaxAge = 30 * 24 * time.Hour
)

// JobLog stores the entries of jobs. Their bodies are opaque to it. It is safe for concurrent use.
//
// It is a log and not a work queue: a consumer cannot hold a message back behind an earlier one for the same target,
// and an acknowledgement does not stop a worker that has lost its message. A conditional write does both.
type JobLog struct {
	journal *Journal
	stream  *stream

	mu      sync.Mutex
	waiting map[string]map[chan struct{}]bool
}

// JobEntry is one entry about a job.
type JobEntry struct {
	Sequence uint64
	Job      string
	Kind     string
	// Request is set for an entry written by Ask.
	Request bool
	Body    []byte
}

// Jobs opens the cluster's stream of jobs.
func (j *Journal) Jobs(ctx context.Context) (*JobLog, error) {
	l := &JobLog{journal: j, waiting: map[string]map[chan struct{}]bool{}}
	var err error
	l.stream, err = j.ensure(ctx, "JOBS", "jobs", 0, func(c *jetstream.StreamConfig) { c.MaxAge = jobMaxAge })
	if err != nil {
		return nil, j.explain(err)
	}
	_, err = j.conn.Subscribe(j.Subject("stirred"), func(message *nats.Msg) { l.wake(string(message.Data)) })
	return l, err
}

// IsShared reports whether other processes may use the log at the same time.
func (l *JobLog) IsShared() bool { return l.journal.embedded == nil }

// States returns some of the state entries and requests of all jobs, from a sequence on.
func (l *JobLog) States(ctx context.Context, from uint64) ([]JobEntry, error) {
	return l.fetch(ctx, anyState, from)
}

// Chain returns some of one job's entries, from a sequence on, or none at its end.
func (l *JobLog) Chain(ctx context.Context, job string, from uint64) ([]JobEntry, error) {
	return l.fetch(ctx, chainOf(job), from)
}

func chainOf(job string) string { return "run." + job + ".*" }

func (l *JobLog) fetch(ctx context.Context, subject string, from uint64) (entries []JobEntry, err error) {
	var records []record
	err = l.journal.retryRequest(ctx, func() error {
		records, err = l.stream.fetch(ctx, subject, from, 256)
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			// A part of an entry is missing: this server lags behind, or the entry is corrupt. Later entries must still be read.
			records, err = l.fetchFromLeader(ctx, subject, from)
		}
		return err
	})
	for _, r := range records {
		tokens := append(strings.SplitN(r.subject, ".", 3), "", "")
		entries = append(entries, JobEntry{Sequence: r.sequence, Job: tokens[1], Kind: tokens[2], Request: tokens[0] != "run", Body: r.body})
	}
	return entries, err
}

// fetchFromLeader returns the next record, with no body if a part of it is really gone.
func (l *JobLog) fetchFromLeader(ctx context.Context, subject string, from uint64) ([]record, error) {
	next, err := l.fromLeader(ctx, storedQuery{From: max(from, 1), Next: l.stream.prefix + subject})
	if err != nil || next.Sequence == 0 {
		return nil, err
	}
	r := record{sequence: next.Sequence, subject: strings.TrimPrefix(next.Subject, l.stream.prefix)}
	header, _ := nats.DecodeHeadersMsg(next.Header) // without one there are no parts
	var start []byte
	for text := range strings.FieldsSeq(header.Get(headerParts)) {
		sequence, _ := strconv.ParseUint(text, 10, 64)
		part, err := l.fromLeader(ctx, storedQuery{From: max(sequence, 1)})
		if err != nil {
			return nil, err
		} else if part.Sequence == 0 {
			return []record{r}, nil
		}
		start = append(start, part.Data...)
	}
	r.body = append(start, next.Data...)
	return []record{r}, nil
}

// LastState returns the sequence of the newest entry that States will return.
func (l *JobLog) LastState(ctx context.Context) (sequence uint64, err error) {
	err = l.journal.retryRequest(ctx, func() error {
		last, err := l.fromLeader(ctx, storedQuery{Last: l.stream.prefix + anyState})
		sequence = last.Sequence
		return err
	})
	return sequence, err
}

// LastOfChain returns the sequence of a job's newest entry. It tries once.
func (l *JobLog) LastOfChain(ctx context.Context, job string) (uint64, error) {
	last, err := l.fromLeader(ctx, storedQuery{Last: l.stream.prefix + chainOf(job)})
	return last.Sequence, err
}

type storedQuery struct {
	From uint64 `json:"seq,omitempty"`
	Next string `json:"next_by_subj,omitempty"`
	Last string `json:"last_by_subj,omitempty"`
}

type storedMessage struct {
	Subject  string `json:"subject"`
	Sequence uint64 `json:"seq"`
	Header   []byte `json:"hdrs"`
	Data     []byte `json:"data"`
}

// fromLeader returns a message, or an empty one. The client library would ask any server, which may lag.
func (l *JobLog) fromLeader(ctx context.Context, query storedQuery) (storedMessage, error) {
	ctx, cancel := l.journal.limit(ctx)
	defer cancel()
	request, _ := json.Marshal(query) // strings and a number always encode
	reply, err := l.journal.conn.RequestWithContext(ctx, "$JS.API.STREAM.MSG.GET."+l.stream.name, request)
	if err != nil {
		return storedMessage{}, err
	}
	var answer struct {
		Message storedMessage       `json:"message"`
		Error   *jetstream.APIError `json:"error"`
	}
	if err := json.Unmarshal(reply.Data, &answer); err != nil {
		return storedMessage{}, fmt.Errorf("read the stream %s: %w", l.stream.name, err)
	}
	if answer.Error != nil && answer.Error.ErrorCode != jetstream.JSErrCodeMessageNotFound {
		return storedMessage{}, answer.Error
	}
	return answer.Message, nil
}

// Stirred returns a channel that is signalled when a job gets a new entry. With an empty job, it is signalled when any
// job gets a new state. A signal can get lost, so a reader must poll as well.
func (l *JobLog) Stirred(job string) (notices <-chan struct{}, stop func()) {
	channel := make(chan struct{}, 1)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.waiting[job] == nil {
		l.waiting[job] = map[chan struct{}]bool{}
	}
	l.waiting[job][channel] = true
	return channel, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.waiting[job], channel)
		if len(l.waiting[job]) == 0 {
			delete(l.waiting, job)
		}
	}
}

func (l *JobLog) announce(job string) {
	if !l.IsShared() || l.journal.conn.Publish(l.journal.Subject("stirred"), []byte(job)) != nil {
		l.wake(job)
	}
}

func (l *JobLog) wake(job string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for channel := range l.waiting[job] {
		select {
		case channel <- struct{}{}:
		default:
		}
	}
}
