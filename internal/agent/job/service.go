package job

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/landfall-dev/landfall/internal/app/events/journal"
	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/source/confined"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/rollout"
)

// storeTimeout is how long a caller waits for the store. It outlasts the election of a new NATS leader.
const storeTimeout = 30 * time.Second

var errStoreSilent = errors.New("the agent's store does not answer")

// Options configure a Service.
type Options struct {
	// Key seals all that is stored. It is the same on every replica.
	Key []byte
	// Local runs every job with the connection's own credentials, whoever submitted it.
	Local bool
	// Tickets names the ConfigMap that lists the open jobs, in the connection's namespace. A shared journal needs it.
	Tickets string
	// Concurrency and Queue are DefaultConcurrency and DefaultQueue if zero.
	Concurrency, Queue int
	// Share is how many of the Concurrency places one submitter may fill. Zero means about three quarters, or all if Local.
	Share int
	// Grace is how long a stopping service lets its jobs go on, before it hands them back to the queue.
	Grace time.Duration
	// Renderers render the jobs' charts. Nil means a pool of their own.
	Renderers *confined.Pool
	// Runners carry out the types of Task.
	Runners map[Type]Runner
	// Announce adds each job's progress and result to the journal's log of events, for the sinks.
	Announce bool
	// OnEnd is called at least once for each job that ends, always with the same result.
	OnEnd    func(context.Context, Job) error
	Log      *slog.Logger
	Registry prometheus.Registerer
}

// Runner carries out a Task as its submitter. It is called again after a crash, with the same payload and time.
type Runner func(
	ctx context.Context, cluster *kube.Cluster, payload json.RawMessage, accepted time.Time, progress op.Progress,
) (*rollout.Result, error)

// Service accepts, runs and shows the jobs of one cluster. It is safe for concurrent use.
type Service struct {
	options Options
	cluster *kube.Cluster
	journal *journal.Journal
	log     *journal.JobLog
	sealer  *sealer
	index   *index
	tickets *tickets // nil unless the journal is shared
	metrics *metrics

	renderers *confined.Pool

	mu sync.Mutex
	// arriving holds the jobs that count against the queue's limits, and are not yet in the index.
	arriving map[string]status
}

// Open reads the stored jobs. None runs until Run is called.
func Open(ctx context.Context, cluster *kube.Cluster, store *journal.Journal, options Options) (*Service, error) {
	options.Concurrency = cmp.Or(options.Concurrency, DefaultConcurrency)
	options.Queue = cmp.Or(options.Queue, DefaultQueue)
	if options.Local { // a local agent has one submitter, who may use every place
		options.Share = cmp.Or(options.Share, options.Concurrency)
	}
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	s := &Service{options: options, cluster: cluster, journal: store, arriving: map[string]status{}}
	s.renderers = cmp.Or(options.Renderers, confined.NewPool(0))
	var err error
	s.sealer, err = newSealer(options.Key, store.Cluster())
	if err != nil {
		return nil, err
	}
	s.log, err = store.Jobs(ctx)
	if err != nil {
		return nil, err
	}
	s.options.Share = cmp.Or(options.Share, defaultShare(options.Concurrency, s.log.IsShared()))
	if s.log.IsShared() {
		s.tickets, err = openTickets(ctx, cluster, options.Tickets)
		if err != nil {
			return nil, err
		}
		s.cluster, err = connectFenced(ctx, cluster)
		if err != nil {
			return nil, err
		}
	}
	s.index = &index{
		log: s.log, sealer: s.sealer, refuse: s.refuseEntry, changed: make(chan struct{}, 1), reading: make(chan struct{}, 1),
		jobs: map[string]*indexed{}, open: map[string]*indexed{},
	}
	s.metrics = newMetrics(options.Registry, s.index)
	if _, err := s.index.catchUp(ctx); err != nil {
		return nil, fmt.Errorf("read the stored jobs: %w", err)
	}
	return s, nil
}

func (s *Service) refuseEntry(entry journal.JobEntry, err error) {
	s.metrics.refused.Inc()
	s.options.Log.Error("refused an entry in the stream of jobs", "sequence", entry.Sequence, "job", entry.Job, "error", err)
}

// Run runs jobs until the context ends. It then takes no more, and returns once each of its jobs has ended or has
// been handed back.
func (s *Service) Run(ctx context.Context) {
	// The index is kept current until the last job has ended, because a job learns from it that it is cancelled.
	reading, stopReading := context.WithCancel(context.WithoutCancel(ctx))
	var background sync.WaitGroup
	background.Go(func() { s.keepIndex(reading) })
	background.Go(func() { s.keepCleaningUp(ctx) })
	newDispatcher(s).run(ctx)
	stopReading()
	background.Wait()
	if s.log.IsShared() {
		s.cluster.Close()
	}
}

func (s *Service) keepIndex(ctx context.Context) {
	stirred, stop := s.log.Stirred("")
	defer stop()
	for s.journal.Await(ctx) {
		if err := s.index.sync(ctx); err != nil && ctx.Err() == nil {
			s.options.Log.Error("cannot read the jobs; trying again", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-stirred:
		case <-time.After(time.Second):
		}
	}
}

// Unfinished counts the jobs of a type that are queued or running, on all replicas.
func (s *Service) Unfinished(of Type) int {
	return len(s.index.sorted(s.index.open, func(job *indexed) bool { return job.Job.Type == of }))
}
