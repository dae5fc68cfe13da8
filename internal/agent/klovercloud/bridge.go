// Package klovercloud lets the agent stand in for the KloverCloud CI agent. It only translates: its jobs are the
// agent's jobs, and its reports are two sinks of the feed.
package klovercloud

import (
	"cmp"
	"context"
	"crypto/rsa"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"

	"github.com/golang-jwt/jwt/v5"

	"github.com/landfall-dev/landfall/internal/agent"
	"github.com/landfall-dev/landfall/internal/agent/access"
	"github.com/landfall-dev/landfall/internal/agent/job"
	"github.com/landfall-dev/landfall/internal/app/events/pipeline"
)

const jobType job.Type = "klovercloud"

const defaultPullSize = 4

// Bridge joins an agent to KloverCloud's service.
type Bridge struct {
	service      *service
	name, port   string
	pullSize     int
	publicKey    *rsa.PublicKey // if it is nil, the inbound route refuses every caller
	registration registration
	identity     access.Identity
	log          *slog.Logger

	jobs   *job.Service
	caller *access.Caller
}

type registration struct {
	Name            string `json:"name"`
	APIVersion      string `json:"api_version"`
	TerminalBaseURL string `json:"terminal_base_url"`
}

// IsConfigured reports whether the environment is that of a KloverCloud agent.
func IsConfigured(getenv func(string) string) bool {
	return getenv("API_SERVICE_URL") != "" && getenv("AGENT_NAME") != ""
}

// New reads the KloverCloud agent's settings, and adds what they call for to an agent's options.
func New(getenv func(string) string, identity access.Identity, options *agent.Options) (*Bridge, error) {
	setting := func(name string) string { return strings.TrimSpace(getenv(name)) }
	b := &Bridge{name: setting("AGENT_NAME"), port: setting("SERVER_PORT"), identity: identity}
	b.log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	b.registration = registration{b.name, setting("TERMINAL_API_VERSION"), setting("TERMINAL_BASE_URL")}
	base, err := url.Parse(setting("API_SERVICE_URL"))
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, errors.New("API_SERVICE_URL: want a URL such as https://ci.example.com/api/v1")
	}
	b.service = newService(strings.TrimSuffix(base.String(), "/"), setting("TOKEN"))
	if b.name == "" {
		return nil, errors.New("AGENT_NAME is not set")
	}
	b.pullSize, err = strconv.Atoi(cmp.Or(setting("PULL_SIZE"), strconv.Itoa(defaultPullSize)))
	if err != nil || b.pullSize < 1 {
		return nil, fmt.Errorf("PULL_SIZE: %q is not a number above 0", setting("PULL_SIZE"))
	}
	if key := setting("PUBLIC_KEY"); key == "" {
		b.log.Warn("POST /api/v1/resources is shut, since there is no PUBLIC_KEY to check its callers with")
	} else {
		b.publicKey, err = jwt.ParseRSAPublicKeyFromPEM([]byte(strings.ReplaceAll(key, `\n`, "\n")))
	}
	if err != nil {
		return nil, errors.New("PUBLIC_KEY: want an RSA public key in PEM")
	}
	if strings.EqualFold(setting("ENABLE_AUTHENTICATION"), "false") {
		b.log.Warn("ENABLE_AUTHENTICATION=false has no effect: the agent takes no job from an anonymous caller")
	}
	lighthouse, err := strconv.ParseBool(cmp.Or(setting("LIGHTHOUSE_ENABLED"), "false"))
	if err != nil {
		return nil, fmt.Errorf("LIGHTHOUSE_ENABLED: %q is not true or false", setting("LIGHTHOUSE_ENABLED"))
	}
	options.Runners = map[job.Type]job.Runner{jobType: run}
	if lighthouse {
		b.addLighthouse(options)
	}
	options.Targets = append(options.Targets, pipeline.Target{Name: "klovercloud-jobs", Sink: &reporter{Bridge: b}, Appended: true})
	return b, nil
}

// Port returns SERVER_PORT.
func (b *Bridge) Port() string { return b.port }

// Attach adds the inbound routes to the agent, and pulls jobs until the context ends or stop is called.
func (b *Bridge) Attach(ctx context.Context, a *agent.Agent) (stop func(), err error) {
	b.jobs = a.Jobs
	b.caller, err = a.As(b.identity)
	if err != nil {
		return nil, err
	}
	// A job that was pulled cannot be handed back, so an agent that cannot act as the user must not pull any.
	if _, err := b.caller.May(ctx, access.Right{Verb: "list", Resource: "pods"}); err != nil {
		return nil, err
	}
	a.Mount("GET /health", http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	a.Mount("POST /api/v1/resources", b.inbound())
	ctx, cancel := context.WithCancel(ctx)
	var pulling sync.WaitGroup
	pulling.Go(func() { b.pull(ctx) })
	return func() {
		cancel()
		pulling.Wait()
	}, nil
}
