package journal

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	headerParts  = "Landfall-Parts"
	headerTotals = "Landfall-Totals"

	headerRoom = 8 << 10
	fetchBytes = 1 << 20
)

// stream reads and writes records of any size. It reads by direct gets, so that a reader leaves nothing on the
// server and has nothing to rebuild after a failover.
type stream struct {
	journal      *Journal
	handle       jetstream.Stream
	name, prefix string
}

// write stores one record. A body that is too large for one message is sent in parts. Only the last message has the
// record's subject, and it names the other parts, so a reader finds the whole record or none of it.
func (s *stream) write(subject, partSubject string, body []byte, header nats.Header, send func(*nats.Msg) (uint64, error)) (uint64, error) {
	limit := max(headerRoom, min(int(s.journal.conn.MaxPayload()), 1<<20)-headerRoom)
	var parts []string
	for ; len(body) > limit; body = body[limit:] {
		sequence, err := send(&nats.Msg{Subject: s.prefix + partSubject, Header: nats.Header{}, Data: body[:limit]})
		if err != nil {
			return 0, err
		}
		parts = append(parts, strconv.FormatUint(sequence, 10))
	}
	if len(parts) > 0 {
		header.Set(headerParts, strings.Join(parts, " "))
	}
	return send(&nats.Msg{Subject: s.prefix + subject, Header: header, Data: body})
}

func (s *stream) publish(ctx context.Context, message *nats.Msg, options ...jetstream.PublishOpt) (uint64, error) {
	ctx, cancel := s.journal.limit(ctx)
	defer cancel()
	ack, err := s.journal.js.PublishMsg(ctx, message, options...)
	if err != nil {
		if e := s.journal.embedded; e != nil && s.journal.Err() != nil {
			e.refusedBytes.Store(max(e.refusedBytes.Load(), int64(len(message.Data))))
		}
		return 0, err
	}
	s.updateMark(func(m *mark) { m.Last = max(m.Last, ack.Sequence) })
	return ack.Sequence, nil
}

// mark returns the zero mark with external servers.
func (s *stream) mark() mark {
	if s.journal.embedded == nil {
		return mark{}
	}
	return s.journal.embedded.marks.get(s.name)
}

func (s *stream) updateMark(change func(*mark)) {
	if s.journal.embedded != nil {
		s.journal.embedded.marks.update(s.name, change)
	}
}

// fetch returns some of the records on a subject, from a sequence on, or none if there are none yet.
func (s *stream) fetch(ctx context.Context, subject string, from uint64, limit int) ([]record, error) {
	ctx, cancel := s.journal.limit(ctx)
	defer cancel()
	// SubscribeSync would allocate half a megabyte for its own channel.
	conn := s.journal.conn
	messages := make(chan *nats.Msg, limit+1)
	replies, err := conn.ChanSubscribe(conn.NewInbox(), messages)
	if err != nil {
		return nil, err
	}
	defer func() { _ = replies.Unsubscribe() }()
	request := fmt.Appendf(nil, `{"seq":%d,"next_by_subj":%q,"batch":%d,"max_bytes":%d}`, max(from, 1), s.prefix+subject, limit, fetchBytes)
	if err := conn.PublishRequest("$JS.API.DIRECT.GET."+s.name, replies.Subject, request); err != nil {
		return nil, err
	}
	var records []record
	for previous := "0"; ; {
		var message *nats.Msg
		select {
		case message = <-messages:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		switch status := message.Header.Get("Status"); {
		case status == "204" || status == "404":
			return records, s.journal.Err() // a server that has failed may have skipped some
		case status != "":
			return nil, fmt.Errorf("read the stream %s: %s %s", s.name, status, message.Header.Get("Description"))
		case lastValue(message.Header, "Nats-Last-Sequence") != previous:
			return nil, fmt.Errorf("read the stream %s: a reply was lost", s.name)
		}
		previous = lastValue(message.Header, jetstream.SequenceHeader)
		r, err := s.assemble(ctx, message)
		if err != nil {
			return nil, err
		}
		records = append(records, r)
		if len(r.parts) > 0 {
			return records, nil // fetchBytes does not count the parts, so stop before they use too much memory
		}
	}
}

func lastValue(header nats.Header, key string) string {
	if values := header.Values(key); len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

func (s *stream) assemble(ctx context.Context, last *nats.Msg) (r record, err error) {
	r.subject = strings.TrimPrefix(lastValue(last.Header, jetstream.SubjectHeader), s.prefix)
	r.body = last.Data
	r.sequence, err = strconv.ParseUint(lastValue(last.Header, jetstream.SequenceHeader), 10, 64)
	if err != nil {
		return r, err
	}
	damaged := record{sequence: r.sequence, subject: r.subject, damaged: true}
	if text := last.Header.Get(headerTotals); text != "" {
		r.counted = json.Unmarshal([]byte(text), &r.before) == nil
		if !r.counted {
			return damaged, nil
		}
	}
	var start []byte
	for text := range strings.FieldsSeq(last.Header.Get(headerParts)) {
		sequence, _ := strconv.ParseUint(text, 10, 64)
		part, err := s.handle.GetMsg(ctx, sequence)
		if errors.Is(err, jetstream.ErrMsgNotFound) && s.isGone(ctx, sequence) {
			return damaged, nil
		} else if err != nil {
			return r, fmt.Errorf("read part %s of record %d: %w", text, r.sequence, err)
		}
		start = append(start, part.Data...)
		r.parts = append(r.parts, sequence)
	}
	if start != nil {
		r.body = append(start, r.body...)
	}
	return r, nil
}

// isGone reports whether a missing message is really lost. An external server may just not have it yet.
func (s *stream) isGone(ctx context.Context, sequence uint64) bool {
	if s.journal.embedded != nil {
		return true
	}
	state, err := s.stateWithHoles(ctx)
	return err == nil && (sequence < state.FirstSeq || slices.Contains(state.Deleted, sequence))
}

// scan visits the records on a subject from a sequence on, until visit says to stop or the stream ends.
func (s *stream) scan(ctx context.Context, subject string, from uint64, visit func(record) (more bool, err error)) error {
	for {
		records, err := s.fetch(ctx, subject, from, 256)
		if err != nil || len(records) == 0 {
			return err
		}
		for _, r := range records {
			if more, err := visit(r); err != nil || !more {
				return err
			}
			from = r.sequence + 1
		}
	}
}

// state returns the stream's state. It opens a handle of its own, because Info is not safe for concurrent use.
func (s *stream) state(ctx context.Context) (jetstream.StreamState, error) {
	ctx, cancel := s.journal.limit(ctx)
	defer cancel()
	handle, err := s.journal.js.Stream(ctx, s.name)
	if err != nil {
		return jetstream.StreamState{}, err
	}
	return handle.CachedInfo().State, nil
}

// stateWithHoles also lists the sequences between the first and the last that have no message, in order.
func (s *stream) stateWithHoles(ctx context.Context) (jetstream.StreamState, error) {
	ctx, cancel := s.journal.limit(ctx)
	defer cancel()
	handle, err := s.journal.js.Stream(ctx, s.name)
	if err != nil {
		return jetstream.StreamState{}, err
	}
	info := handle.CachedInfo()
	if info.State.NumDeleted > 0 {
		info, err = handle.Info(ctx, jetstream.WithDeletedDetails(true))
		if err != nil {
			return jetstream.StreamState{}, err
		}
	}
	slices.Sort(info.State.Deleted)
	return info.State, nil
}

// last returns the newest message on a subject, or an empty one.
func (s *stream) last(ctx context.Context, subject string) (*jetstream.RawStreamMsg, error) {
	ctx, cancel := s.journal.limit(ctx)
	defer cancel()
	message, err := s.handle.GetLastMsgForSubject(ctx, s.prefix+subject)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return &jetstream.RawStreamMsg{}, nil
	}
	return message, err
}
