// Package syncer keeps a cluster at what a source's landfall.yaml says. docs/sync.md describes it for users.
//
// One goroutine, the loop, owns all that is known of the releases. The poll of the source, the watches and the runs tell
// it what they learn, and it asks [decide] what should happen to each release.
package syncer

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/landfall-dev/landfall/internal/app/notify"
	"github.com/landfall-dev/landfall/internal/app/project"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
	"github.com/landfall-dev/landfall/internal/source/confined"
	"github.com/landfall-dev/landfall/internal/source/remote"
	"github.com/landfall-dev/landfall/internal/source/sops"
	"github.com/landfall-dev/landfall/kube"
)

// The defaults of [Options].
const (
	DefaultInterval = time.Minute
	// DefaultGrace ends before the 30 seconds after which Kubernetes kills a pod.
	DefaultGrace = 20 * time.Second
)

// Options say what a sync follows. Only URL is needed.
type Options struct {
	// Name identifies the sync within the cluster's default namespace, which holds its Lease and its status. By default it is
	// made from URL, Path and Environment.
	Name string
	// CreateNamespace makes that namespace if it is missing at the start.
	CreateNamespace bool
	URL             string
	// Ref is by default the environment's branch, or else the source's default.
	Ref string
	// Path is the folder of landfall.yaml in the source, or the file itself.
	Path        string
	Environment string
	// Interval is the time between two polls, and Grace the time that hooks get to end once the sync is stopped.
	Interval, Grace time.Duration
	Auth            remote.Auth
	Keys            sops.Keys
	// Charts may be nil, or shared by several syncs.
	Charts *confined.Pool
	// Logins are the only credentials for charts, as in [project.Loader].
	Logins map[string]project.Login
	// Cluster is the cluster's name in reports.
	Cluster string
	// Notify is told of each commit, as are the receivers in the source's file, within NotifyLimits.
	Notify       *notify.Notifier
	NotifyLimits *notify.Limits
	Metrics      *Metrics
	Log          *slog.Logger
	// OnEvent takes the events in place of Log, one at a time.
	OnEvent func(Event)
}

// Syncer is one replica of a sync.
type Syncer struct {
	cluster *kube.Cluster
	options Options
	// id has the ref of the options, which may be empty.
	id      syncstate.Sync
	metrics syncMetrics
	wake    chan struct{}
	pace    pace
	telling sync.Mutex
	// hasLed is set once the replica has had the Lease.
	hasLed bool
}

// pace holds the bounds and waits of the loop, which tests shorten.
type pace struct {
	// runs is how many runs may be under way that began less than slow ago. One that is older mostly waits for its pods, so
	// it counts only towards mostRuns.
	runs, mostRuns int
	slow           time.Duration
	// The wait before a retry doubles from firstRetry to lastRetry.
	firstRetry, lastRetry time.Duration
}

var defaultPace = pace{runs: 16, mostRuns: 96, slow: 3 * time.Second, firstRetry: 10 * time.Second, lastRetry: 5 * time.Minute}

// New checks the options. It makes no request.
func New(cluster *kube.Cluster, options Options) (*Syncer, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	options.Path = cleanPath(options.Path)
	options.Name = cmp.Or(options.Name, options.defaultName())
	options.Interval = cmp.Or(options.Interval, DefaultInterval)
	options.Grace = cmp.Or(options.Grace, DefaultGrace)
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	if options.Metrics == nil {
		options.Metrics = NewMetrics(nil)
	}
	id := syncstate.Sync{
		Name: options.Name, Namespace: cluster.Namespace(), URL: remote.Display(options.URL), Ref: options.Ref, Path: options.Path,
	}
	metrics := options.Metrics.forSync(options.Name)
	return &Syncer{cluster: cluster, options: options, id: id, metrics: metrics, wake: make(chan struct{}, 1), pace: defaultPace}, nil
}

// Validate checks the options without a cluster. Its error is a [kube.ErrInvalid].
func (o Options) Validate() error {
	switch {
	case o.Name != "" && len(validation.IsDNS1123Label(o.Name)) > 0:
		return invalid(fmt.Errorf("%q cannot name a sync: use at most 63 lower-case letters, digits and '-'", o.Name))
	case o.Interval < 0 || o.Grace < 0:
		return invalid(errors.New("the interval and the grace period cannot be negative"))
	case o.Path != "" && !filepath.IsLocal(o.Path):
		return invalid(fmt.Errorf("the path %q must be relative, and stay inside the source", o.Path))
	}
	source, err := remote.Open(o.URL, remote.Options{Ref: o.Ref, Auth: o.Auth})
	if err != nil {
		return invalid(err)
	}
	return source.Close()
}

// cleanPath returns "" for the top of the source.
func cleanPath(name string) string {
	name = path.Clean(filepath.ToSlash(name))
	if name == "." {
		return ""
	}
	return name
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// defaultName is stored in the releases' states, so the rule must never change. It leaves out the ref, so that a sync can
// be pointed at another.
func (o Options) defaultName() string {
	url := strings.TrimSuffix(strings.TrimRight(remote.Display(o.URL), "/"), ".git")
	sum := sha256.Sum256([]byte(url + "\x00" + o.Path + "\x00" + o.Environment))
	words := notInName.ReplaceAllString(strings.ToLower(path.Base(url)+"-"+o.Environment), "-")
	words = strings.Trim(words[:min(len(words), 40)], "-")
	return fmt.Sprintf("%s-%x", cmp.Or(words, "sync"), sum[:4])
}

// Name is that of the options, or the default one.
func (s *Syncer) Name() string { return s.id.Name }

// Configured is the status that the options give, before the sync has stored one.
func (s *Syncer) Configured() syncstate.Status {
	return syncstate.Status{Sync: s.id, Environment: s.options.Environment}
}

// Wake has the source polled now. A standby passes that on to the replica that runs the sync. It does not block.
func (s *Syncer) Wake() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// invalidError is a [kube.ErrInvalid] that keeps its own words.
type invalidError struct{ error }

func invalid(err error) error { return invalidError{err} }

func (e invalidError) Unwrap() []error { return []error{e.error, kube.ErrInvalid} }

// graceful returns a context that ends a grace period after the given one.
func graceful(ctx context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	late, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return late, func() {
		stop()
		cancel()
	}
}
