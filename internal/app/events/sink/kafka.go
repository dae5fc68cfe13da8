package sink

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/landfall-dev/landfall/internal/app/events/journal"
)

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

type kafka struct {
	client *kgo.Client
	log    kafkaLog
	// batching is held exclusively by a Send that must share its batch with no other.
	batching sync.RWMutex
}

func newKafka(a address, options Options) (*kafka, error) {
	err := onlyFor("Kafka", map[string]bool{
		"secret":      options.Secret != "",
		"headers":     len(options.Headers) > 0,
		"token":       options.Token != "",
		"credentials": options.Credentials != "",
	})
	if err != nil {
		return nil, err
	}
	topic := strings.TrimPrefix(a.Path, "/")
	if !topicName.MatchString(topic) {
		return nil, errors.New("the URL must end in a topic, as in kafka://localhost:9092/cluster-changes")
	}
	k := &kafka{}
	settings := []kgo.Opt{
		kgo.SeedBrokers(a.hosts...), kgo.ClientID("landfall"), kgo.DefaultProduceTopic(topic), kgo.AllowAutoTopicCreation(),
		kgo.ProducerLinger(0), kgo.MaxBufferedBytes(16 << 20), kgo.MetadataMinAge(time.Second), kgo.WithLogger(&k.log), kgo.WithHooks(&k.log),
	}
	if a.tls != nil {
		settings = append(settings, kgo.DialTLSConfig(a.tls))
	}
	if options.SASL != "" || options.Username != "" {
		mechanism, err := saslMechanism(options)
		if err != nil {
			return nil, err
		}
		settings = append(settings, kgo.SASL(mechanism))
	}
	k.client, err = kgo.NewClient(settings...)
	return k, err
}

func saslMechanism(options Options) (sasl.Mechanism, error) {
	if options.Username == "" || options.Password == "" {
		return nil, errors.New("SASL needs a username and a password")
	}
	switch strings.ToLower(options.SASL) {
	case "plain":
		return plain.Auth{User: options.Username, Pass: options.Password}.AsMechanism(), nil
	case "scram-sha-256":
		return scram.Auth{User: options.Username, Pass: options.Password}.AsSha256Mechanism(), nil
	case "scram-sha-512":
		return scram.Auth{User: options.Username, Pass: options.Password}.AsSha512Mechanism(), nil
	}
	return nil, errors.New("sasl must be plain, scram-sha-256 or scram-sha-512")
}

// kafkaLog keeps the last error that the client logged. The client retries by itself, so Send would otherwise see only
// a timeout, which names no cause.
type kafkaLog struct{ last atomic.Pointer[error] }

func (*kafkaLog) Level() kgo.LogLevel { return kgo.LogLevelWarn }

func (l *kafkaLog) Log(_ kgo.LogLevel, message string, fields ...any) {
	for _, field := range fields {
		if cause, ok := field.(error); ok {
			l.last.Store(new(fmt.Errorf("%s: %v", message, cause)))
		}
	}
}

// OnBrokerRead catches a broker that answers a wrong password by hanging up, which the client does not log.
func (l *kafkaLog) OnBrokerRead(_ kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, err error) {
	if err != nil && key == int16(kmsg.SASLAuthenticate) {
		l.Log(kgo.LogLevelWarn, "the broker hung up during SASL; check the username and password", err)
	}
}

func (k *kafka) Send(ctx context.Context, event journal.Event) error {
	k.batching.RLock()
	err := k.produce(ctx, event)
	k.batching.RUnlock()
	if isRefusedBatch(err) {
		// The broker refuses whole batches, so another event may be the cause. Send this one again in a batch of its own.
		k.batching.Lock()
		err = k.produce(ctx, event)
		k.batching.Unlock()
	}
	switch complaint := k.log.last.Load(); {
	case err == nil:
		k.log.last.Store(nil)
	case errors.Is(err, kerr.InvalidRecord):
		return Refused(err)
	case isRefusedBatch(err):
		return tooLarge(err)
	case ctx.Err() != nil && complaint != nil:
		return *complaint
	}
	return err
}

func isRefusedBatch(err error) bool {
	return errors.Is(err, kerr.MessageTooLarge) || errors.Is(err, kerr.RecordListTooLarge) || errors.Is(err, kerr.InvalidRecord)
}

// produce returns when the context ends, although the client keeps a record that it has sent until the broker answers.
// A retry queues behind that record in the same partition, so the order holds.
func (k *kafka) produce(ctx context.Context, event journal.Event) error {
	result := make(chan error, 1)
	record := &kgo.Record{
		Key: []byte(event.Key()), Value: event.CloudEvent(),
		Headers: []kgo.RecordHeader{{Key: "content-type", Value: []byte(contentType)}},
	}
	k.client.Produce(ctx, record, func(_ *kgo.Record, err error) { result <- err })
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (k *kafka) Close() { k.client.Close() }
