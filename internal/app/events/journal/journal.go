// Package journal keeps the feed's durable state in NATS JetStream, embedded or external.
//
// Events, last states and positions share one stream, and a record holds an event together with the state that it
// leads to. So whatever a crash leaves of the stream is consistent, and no position can be ahead of the log.
package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// format is the version of all that this package stores.
	format    = 1
	formatKey = "landfall.dev/format"

	streamPrefix = "LANDFALL_"

	// DefaultCluster names a cluster that was given no name.
	DefaultCluster = "default"
	// DefaultBacklog is the default of Options.Backlog.
	DefaultBacklog = 1 << 30

	deadLetterBytes = 256 << 20
	requestTimeout  = 5 * time.Second
	openPatience    = time.Minute
)

var clusterName = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$`)

// Options say where the journal is. Give either Dir or URL.
type Options struct {
	// Dir is the folder of an embedded server, which has no listener. One process at a time can open it.
	Dir string
	// URL names external servers, of version 2.11 or later, separated by commas. It may hold a user and password.
	URL string
	// Credentials is the path of a NATS credentials file, and NATS holds further options, such as for TLS.
	Credentials string
	NATS        []nats.Option
	// Cluster keeps one cluster's streams and subjects apart from those of others on the same servers.
	Cluster string
	// Replicas is how many servers hold each stream. Zero means one for a new stream, and no change to an old one.
	Replicas int
	// Backlog is how many compressed bytes of events one sink may have waiting.
	Backlog int64
	// Log gets whole sentences about damage, and about the errors of an embedded server.
	Log *slog.Logger
}

// Journal is an open connection. It is safe for concurrent use.
type Journal struct {
	options  Options
	embedded *embedded // nil with external servers
	conn     *nats.Conn
	js       jetstream.JetStream
	log      *stream
	dead     *stream
	// suspect is set once a cursor has met damage, until the next Lead has read all of the log.
	suspect atomic.Bool

	mu       sync.Mutex
	opened   map[string]jetstream.StreamConfig
	appended chan struct{}
	size     uint64
	sizedAt  time.Time
}

// Open connects, and creates the cluster's streams if they are missing.
func Open(ctx context.Context, options Options) (*Journal, error) {
	options.Cluster = cmp.Or(options.Cluster, DefaultCluster)
	options.Backlog = cmp.Or(options.Backlog, DefaultBacklog)
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	if !clusterName.MatchString(options.Cluster) {
		return nil, fmt.Errorf("%q cannot name a cluster: use lower-case letters, digits and hyphens", options.Cluster)
	}
	if (options.Dir == "") == (options.URL == "") {
		return nil, errors.New("the journal needs either a state folder or a NATS URL")
	}
	j := &Journal{options: options, opened: map[string]jetstream.StreamConfig{}, appended: make(chan struct{})}
	if err := j.open(ctx); err != nil {
		err = j.explain(err)
		j.Close()
		return nil, err
	}
	return j, nil
}

func (j *Journal) open(ctx context.Context) (err error) {
	if err := j.connect(); err != nil {
		return err
	}
	j.js, err = jetstream.New(j.conn)
	if err != nil {
		return err
	}
	j.log, err = j.ensure(ctx, "LOG", "log", 0)
	if err != nil {
		return err
	}
	j.dead, err = j.ensure(ctx, "DEAD", "dead", deadLetterBytes)
	if err != nil {
		return err
	}
	_, err = j.conn.Subscribe(j.Subject("appended"), func(*nats.Msg) { j.wake() })
	return err
}

func (j *Journal) connect() (err error) {
	options := []nats.Option{
		nats.Name("landfall-" + j.options.Cluster), nats.CustomInboxPrefix(j.Subject("inbox")),
		nats.MaxReconnects(-1), nats.ReconnectWait(500 * time.Millisecond), nats.PingInterval(5 * time.Second),
		nats.Timeout(10 * time.Second), // the default of 2 s covers the whole handshake
		// A message held back for the next connection could land after the one that was sent in its place.
		nats.ReconnectBufSize(-1),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}), // the default prints
	}
	if j.options.Dir != "" {
		j.embedded, err = startEmbedded(j.options.Dir, j.options.Log)
		if err != nil {
			return err
		}
		options = append(options, nats.InProcessServer(j.embedded), nats.PingInterval(2*time.Minute), nats.Timeout(time.Minute),
			nats.ReconnectWait(awaitEvery), nats.ReconnectJitter(0, 0))
	}
	if j.options.Credentials != "" {
		options = append(options, nats.UserCredentials(j.options.Credentials))
	}
	j.conn, err = nats.Connect(j.options.URL, append(options, j.options.NATS...)...)
	if err != nil {
		return fmt.Errorf("connect to NATS: %w", WithoutURL(err))
	}
	var major, minor int
	if _, err := fmt.Sscanf(j.conn.ConnectedServerVersion(), "%d.%d", &major, &minor); err == nil && major == 2 && minor < 11 {
		return fmt.Errorf("the NATS server is version %s, and Landfall needs 2.11 or later", j.conn.ConnectedServerVersion())
	}
	return nil
}

// ensure opens one of the cluster's streams, and creates it if it is missing. It refuses a stream of another format.
func (j *Journal) ensure(
	ctx context.Context, name, token string, maxBytes int64, adjust ...func(*jetstream.StreamConfig),
) (*stream, error) {
	config := jetstream.StreamConfig{
		Name: j.StreamName(name), Subjects: []string{j.Subject(token + ".>")}, Replicas: j.Replicas(),
		MaxBytes: maxBytes, Discard: jetstream.DiscardNew, AllowDirect: true,
		Metadata: map[string]string{formatKey: strconv.Itoa(format)},
	}
	for _, change := range adjust {
		change(&config)
	}
	// Servers that have just started or lost a peer need a moment to choose a leader.
	ctx, cancel := context.WithTimeout(ctx, openPatience)
	defer cancel()
	var handle jetstream.Stream
	err := j.retryRequest(ctx, func() (err error) {
		ctx, cancel := j.limit(ctx)
		defer cancel()
		handle, err = j.openStream(ctx, config)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("open the stream %s: %w", config.Name, err)
	}
	found := handle.CachedInfo().Config
	if stored := found.Metadata[formatKey]; stored != strconv.Itoa(format) {
		return nil, fmt.Errorf("the stream %s has format %q, and this version of Landfall reads format %d: use a newer one",
			config.Name, stored, format)
	}
	if j.options.Replicas > 0 && found.Replicas != j.options.Replicas {
		found.Replicas = j.options.Replicas
		if _, err := j.js.UpdateStream(ctx, found); err != nil {
			return nil, fmt.Errorf("give the stream %s %d replicas: %w", config.Name, found.Replicas, err)
		}
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.opened[config.Name] = config
	return &stream{journal: j, handle: handle, name: config.Name, prefix: j.Subject(token) + "."}, nil
}

func (j *Journal) openStream(ctx context.Context, config jetstream.StreamConfig) (jetstream.Stream, error) {
	handle, err := j.js.Stream(ctx, config.Name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return j.js.CreateStream(ctx, config)
	}
	return handle, err
}

// configs returns the configurations of the streams that have been opened.
func (j *Journal) configs() []jetstream.StreamConfig {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Collect(maps.Values(j.opened))
}

// run returns the embedded server that serves requests, or nil with external servers.
func (j *Journal) run() *serverRun {
	if j.embedded == nil {
		return nil
	}
	return j.embedded.serving.Load()
}

// JetStream returns the client, for other state that is kept beside the feed's. Name that with StreamName and Subject.
func (j *Journal) JetStream() jetstream.JetStream { return j.js }

// Conn returns the connection.
func (j *Journal) Conn() *nats.Conn { return j.conn }

// Cluster returns the cluster's name.
func (j *Journal) Cluster() string { return j.options.Cluster }

// Replicas returns how many servers should hold a new stream.
func (j *Journal) Replicas() int { return max(1, j.options.Replicas) }

// StreamName returns LANDFALL_CLUSTER_NAME. LOG and DEAD are taken.
func (j *Journal) StreamName(name string) string {
	return streamPrefix + j.options.Cluster + "_" + name
}

// Subject returns landfall.CLUSTER.REST. The tokens log, dead, inbox and appended are taken.
func (j *Journal) Subject(rest string) string { return "landfall." + j.options.Cluster + "." + rest }

// Close disconnects, and stops an embedded server. Close a Writer first.
func (j *Journal) Close() {
	if j.conn != nil {
		j.conn.Close()
	}
	if j.embedded != nil {
		j.embedded.close()
	}
}

// explain adds what only the embedded server's log knows, such as that the disk is full.
func (j *Journal) explain(err error) error {
	if j.embedded == nil || err == nil {
		return err
	}
	return j.embedded.explain(err)
}
