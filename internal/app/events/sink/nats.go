package sink

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/landfall-dev/landfall/internal/app/events/journal"
)

const codeMessageTooLarge jetstream.ErrorCode = 10054

var literalSubject = regexp.MustCompile(`^[^\s.*>]+(\.[^\s.*>]+)*$`)

type natsSink struct {
	servers, subject string
	options          []nats.Option

	mu       sync.Mutex
	js       jetstream.JetStream
	dialErr  error
	failedAt time.Time
}

func newNATS(a address, options Options) (*natsSink, error) {
	err := onlyFor("NATS", map[string]bool{"secret": options.Secret != "", "headers": len(options.Headers) > 0, "sasl": options.SASL != ""})
	if err != nil {
		return nil, err
	}
	s := &natsSink{servers: strings.Join(a.hosts, ","), subject: strings.TrimPrefix(a.Path, "/"), options: []nats.Option{
		nats.Name("landfall"), nats.UserInfo(options.Username, options.Password), nats.Token(options.Token), nats.Timeout(10 * time.Second),
		// A message held back for the next connection could overtake a later one about the same object.
		nats.NoReconnect(), nats.PingInterval(10 * time.Second),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}), // the default prints
	}}
	if !literalSubject.MatchString(s.subject) {
		return nil, errors.New("the URL must end in a subject without wildcards, as in nats://localhost:4222/cluster.changes")
	}
	if a.tls != nil {
		s.options = append(s.options, nats.Secure(a.tls))
	}
	if options.Credentials != "" {
		if _, err := os.Stat(options.Credentials); err != nil {
			return nil, fmt.Errorf("credentials: %w", err)
		}
		s.options = append(s.options, nats.UserCredentials(options.Credentials))
	}
	return s, nil
}

// connect returns the connection, and dials if there is none. Sends that were waiting behind a failed dial get its
// error, and do not each dial again.
func (s *natsSink) connect() (jetstream.JetStream, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.js != nil && !s.js.Conn().IsClosed() {
		return s.js, nil
	}
	if time.Since(s.failedAt) < 100*time.Millisecond {
		return nil, s.dialErr
	}
	conn, err := nats.Connect(s.servers, s.options...)
	if err != nil {
		s.dialErr, s.failedAt = err, time.Now()
		return nil, err
	}
	s.js, err = jetstream.New(conn)
	return s.js, err
}

func (s *natsSink) Send(ctx context.Context, event journal.Event) error {
	js, err := s.connect()
	if err != nil {
		return err
	}
	message := &nats.Msg{Subject: s.subject, Header: nats.Header{"Content-Type": {contentType}}, Data: event.CloudEvent()}
	// A stream drops a repeated id whatever its subject, and two sinks may share a stream.
	_, err = js.PublishMsg(ctx, message, jetstream.WithMsgID(event.ID+"@"+s.subject), jetstream.WithRetryAttempts(0))
	var refusal *jetstream.APIError
	switch {
	case errors.Is(err, nats.ErrMaxPayload), errors.As(err, &refusal) && refusal.ErrorCode == codeMessageTooLarge:
		return tooLarge(err)
	case errors.Is(err, jetstream.ErrNoStreamResponse):
		return fmt.Errorf("no JetStream stream takes the subject %s", s.subject)
	}
	return err
}

func (s *natsSink) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.js != nil {
		s.js.Conn().Close()
	}
}
