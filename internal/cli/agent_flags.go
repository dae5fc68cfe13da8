package cli

import (
	"cmp"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"

	"github.com/landfall-dev/landfall/internal/agent"
	"github.com/landfall-dev/landfall/internal/agent/access"
	"github.com/landfall-dev/landfall/internal/agent/job"
	"github.com/landfall-dev/landfall/internal/agent/klovercloud"
	"github.com/landfall-dev/landfall/internal/app/events/journal"
)

type agentFlags struct {
	cmd                     *cobra.Command
	config, listen, metrics string
	certFile, keyFile       string
	tlsNames                []string
	plain                   bool
	natsCA, hubUser         string
	kloverCloudUser         string
	given                   agent.Options
}

func addAgentFlags(cmd *cobra.Command) *agentFlags {
	f := &agentFlags{cmd: cmd}
	flags := cmd.Flags()
	o := &f.given
	flags.StringVar(&f.config, "config", "", "a `FILE` of syncs, and of watches and sinks as for 'landfall watch -f'")
	flags.StringVar(&f.listen, "listen", "127.0.0.1:8443", "the `ADDRESS` of the API; any but loopback is served over TLS")
	flags.StringVar(&f.metrics, "metrics", "", "serve /metrics, without authentication, at this `ADDRESS`")
	flags.StringVar(&f.certFile, "tls-cert", "", "the certificate's `FILE`; by default the agent signs its own")
	flags.StringVar(&f.keyFile, "tls-key", "", "the `FILE` of the certificate's key")
	flags.StringSliceVar(&f.tlsNames, "tls-name", nil, "a further host `NAME` for the self-signed certificate (repeatable)")
	flags.BoolVar(&f.plain, "plain-http", false, "serve without TLS, behind a proxy or a mesh that adds it")
	flags.StringSliceVar(&o.Audiences, "audience", []string{access.DefaultAudience},
		"what a token must be made for; empty for the API server's own tokens")
	flags.StringVar(&o.Journal.Dir, "state", "",
		"the `DIR` for jobs and the feed's state; by default landfall/agent in the user's config folder")
	flags.StringVar(&o.Journal.URL, "nats", "",
		"keep the state on these NATS servers, shared with other replicas (`URL`, or $LANDFALL_NATS_URL)")
	flags.StringVar(&o.Journal.Credentials, "nats-credentials", "", "a NATS credentials `FILE`")
	flags.StringVar(&f.natsCA, "nats-ca", "", "a `FILE` of certificates to trust for NATS")
	flags.IntVar(&o.Journal.Replicas, "nats-replicas", 0, "how many NATS servers hold each stream; 3 survives the loss of one")
	flags.StringVar(&f.hubUser, "nats-jobs-as", "", "take jobs that are sent over NATS, and run them as this `USER`")
	flags.StringVar(&f.kloverCloudUser, "klovercloud-as", "",
		"stand in for the KloverCloud agent, and run its jobs as this `USER` (or $LANDFALL_KLOVERCLOUD_AS)")
	// This flag shadows kubectl's --cluster. To choose a cluster of the kubeconfig, use --context.
	flags.StringVar(&o.Journal.Cluster, "cluster", journal.DefaultCluster, "this cluster's `NAME` among others on the same NATS servers")
	flags.IntVar(&o.Concurrency, "max-running", job.DefaultConcurrency, "how many jobs this replica runs at once")
	flags.IntVar(&o.Share, "max-per-submitter", 0, "how many of those one submitter may have; by default about three quarters")
	flags.IntVar(&o.Queue, "max-queued", job.DefaultQueue, "how many jobs may be open; one submitter gets a quarter")
	flags.DurationVar(&o.Grace, "grace", 20*time.Second, "how long running jobs and syncs' hooks may go on after SIGTERM")
	cmd.MarkFlagsMutuallyExclusive("state", "nats")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	cmd.MarkFlagsMutuallyExclusive("tls-cert", "tls-name", "plain-http")
	return f
}

func (f *agentFlags) options(a *app) (agent.Options, error) {
	o := f.given
	o.Version = currentVersion()
	o.Log = slog.New(slog.NewJSONHandler(a.err, nil))
	o.Audiences = slices.DeleteFunc(o.Audiences, func(audience string) bool { return audience == "" })
	if o.Concurrency < 1 || o.Queue < 1 || o.Share < 0 || o.Grace < 0 || o.Journal.Replicas < 0 {
		return o, usageErrorf("--max-running and --max-queued must be at least 1, " +
			"and --max-per-submitter, --grace and --nats-replicas cannot be negative")
	}
	if o.Journal.Dir == "" {
		o.Journal.URL = cmp.Or(o.Journal.URL, os.Getenv("LANDFALL_NATS_URL"))
	}
	if o.Journal.URL != "" {
		if f.natsCA != "" {
			o.Journal.NATS = []nats.Option{nats.RootCAs(f.natsCA)}
		}
		if f.hubUser != "" {
			o.HubIdentity = &access.Identity{Name: f.hubUser}
		}
		return o, nil
	}
	for _, name := range []string{"nats-credentials", "nats-ca", "nats-replicas", "nats-jobs-as"} {
		if f.cmd.Flags().Changed(name) {
			return o, usageErrorf("--%s needs --nats URL", name)
		}
	}
	if o.Journal.Dir == "" {
		dir, err := os.UserConfigDir()
		if err != nil {
			return o, usageErrorf("say where to keep the state, with --state DIR or --nats URL")
		}
		o.Journal.Dir = filepath.Join(dir, "landfall", "agent")
	}
	return o, nil
}

// kloverCloud returns nil unless the agent is to stand in for KloverCloud's.
func (f *agentFlags) kloverCloud(options *agent.Options) (*klovercloud.Bridge, error) {
	user := cmp.Or(f.kloverCloudUser, os.Getenv("LANDFALL_KLOVERCLOUD_AS"))
	if user == "" {
		if klovercloud.IsConfigured(os.Getenv) {
			return nil, usageErrorf("KloverCloud's settings are present; say who its jobs run as, with --klovercloud-as USER")
		}
		return nil, nil
	}
	bridge, err := klovercloud.New(os.Getenv, access.Identity{Name: user}, options)
	if err != nil {
		return nil, usageErrorf("%v", err)
	}
	if port := bridge.Port(); port != "" && !f.cmd.Flags().Changed("listen") {
		f.listen = net.JoinHostPort("127.0.0.1", port)
	}
	return bridge, nil
}
