package journal

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	mailboxBytes = 256 << 20
	mailboxAge   = 24 * time.Hour
	mailboxWait  = 15 * time.Second
)

// Mailbox takes jobs from NATS clients on the subject landfall.CLUSTER.submit, and answers on
// landfall.CLUSTER.results.KEY. Neither subject is encrypted, and nothing on them is trusted.
type Mailbox struct {
	journal  *Journal
	results  *stream
	consumer jetstream.Consumer
}

// Letter is one submission.
type Letter struct {
	// Key is the header Idempotency-Key, or else Nats-Msg-Id, or else the message's sequence in its stream.
	Key string
	// Unique differs between two submissions unless their senders gave them the same key.
	Unique string
	Body   []byte
}

// Mailbox opens the cluster's mailbox.
func (j *Journal) Mailbox(ctx context.Context) (*Mailbox, error) {
	submissions, err := j.ensure(ctx, "SUBMIT", "submit", mailboxBytes, func(c *jetstream.StreamConfig) {
		c.Subjects = []string{j.Subject("submit")}
		c.Retention = jetstream.WorkQueuePolicy
		c.MaxAge = mailboxAge
		c.AllowDirect = false
	})
	if err != nil {
		return nil, err
	}
	m := &Mailbox{journal: j}
	m.results, err = j.ensure(ctx, "RESULTS", "results", mailboxBytes, func(c *jetstream.StreamConfig) {
		c.Discard = jetstream.DiscardOld
		c.MaxAge = 7 * mailboxAge
	})
	if err != nil {
		return nil, err
	}
	// One at a time among all replicas, so that jobs are accepted in the order that they were sent in.
	consumer := jetstream.ConsumerConfig{Durable: "agent", MaxAckPending: 1, AckWait: mailboxWait}
	m.consumer, err = submissions.handle.CreateOrUpdateConsumer(ctx, consumer)
	if err != nil {
		return nil, fmt.Errorf("read the stream %s: %w", submissions.name, err)
	}
	return m, nil
}

// Take waits a few seconds for a letter. The letter is deleted if handle returns nil, and comes again if not.
func (m *Mailbox) Take(ctx context.Context, handle func(Letter) error) error {
	waiting, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	message, err := m.consumer.Next(jetstream.FetchContext(waiting))
	if errors.Is(err, nats.ErrTimeout) || err != nil && waiting.Err() != nil {
		return nil
	} else if err != nil {
		return err
	}
	metadata, err := message.Metadata()
	if err != nil {
		return err
	}
	sequence := metadata.Sequence.Stream
	letter := Letter{Key: fmt.Sprint(sequence), Unique: fmt.Sprintf("%d at %d", sequence, metadata.Timestamp.UnixNano()), Body: message.Data()}
	for _, header := range []string{jetstream.MsgIDHeader, "Idempotency-Key"} {
		if key := message.Headers().Get(header); key != "" {
			letter.Key, letter.Unique = key, key
		}
	}
	if err := handle(letter); err != nil {
		return errors.Join(err, message.NakWithDelay(time.Second))
	}
	return message.Ack()
}

// MostBytes is the size of the largest answer.
func (m *Mailbox) MostBytes() int { return int(m.journal.conn.MaxPayload()) - headerRoom }

// Answer stores a result under a letter's key. once is a message id: a second answer with it within two minutes is dropped.
func (m *Mailbox) Answer(ctx context.Context, key, once string, body []byte) error {
	return m.journal.retryRequest(ctx, func() error {
		_, err := m.results.publish(ctx, &nats.Msg{Subject: m.results.prefix + key, Data: body}, jetstream.WithMsgID(once))
		return err
	})
}
