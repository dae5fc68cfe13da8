// Package console is the web console. It renders pages on the server, and streams each again whenever it changes.
package console

import (
	"embed"
	"html/template"
	"net"
	"net/http"
	"strings"

	"github.com/landfall-dev/landfall/internal/agent"
)

//go:embed static templates
var files embed.FS

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// Options tune a console. The zero value suits an agent.
type Options struct {
	// Cluster is what the pages call the cluster: the agent's name for it by default.
	Cluster string
	// Address is where a local agent listens. No other Host is served, but for localhost.
	Address string
	// LinkUsed is called when a link from [Console.Link] has let a browser in.
	LinkUsed func()
	// Project is what the page of environments shows. It is only for a local agent, since it is read as the process's user.
	Project *Project
}

// Console is an [http.Handler] for an agent's "/". Close it when the agent has stopped serving.
type Console struct {
	agent     *agent.Agent
	options   Options
	templates *template.Template
	sessions  *sessions
	shares    *shares
	links     links
	routes    http.Handler
}

// New returns the console of an agent. Users sign in to a local agent's console by a one-time link, and to any other
// by a token.
func New(service *agent.Agent, options Options) *Console {
	if options.Cluster == "" {
		options.Cluster = service.Cluster()
	}
	c := &Console{
		agent: service, options: options, templates: parseTemplates(),
		sessions: newSessions(service.DerivedKey("console sessions")), shares: newShares(),
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /static/{name}", serveStatic)
	routes.HandleFunc("GET /signin", c.showSignIn)
	routes.HandleFunc("POST /signin", c.signIn)
	routes.HandleFunc("POST /signout", c.signOut)
	for pattern, load := range map[string]loader{
		"GET /{$}":                                  releasesPage,
		"GET /releases/{namespace}/{name}":          releasePage,
		"GET /releases/{namespace}/{name}/history":  historyPage,
		"GET /releases/{namespace}/{name}/drift":    driftPage,
		"GET /releases/{namespace}/{name}/run":      runPage,
		"GET /releases/{namespace}/{name}/suspend":  suspendPage,
		"POST /releases/{namespace}/{name}/suspend": suspendRelease,
		"GET /releases/{namespace}/{name}/resume":   resumePage,
		"POST /releases/{namespace}/{name}/resume":  resumeRelease,
		"GET /environments":                         environmentsPage,
		"GET /syncs":                                syncsPage,
		"POST /syncs/{namespace}/{name}/poll":       pollSync,
		"GET /contact":                              contactPage,
		"GET /object":                               objectPage,
		"GET /jobs":                                 jobsPage,
		"GET /jobs/{id}":                            jobPage,
		"POST /jobs/{id}/cancel":                    cancelJob,
		"GET /changes":                              changesPage,
		"GET /nodes":                                nodesPage,
		"GET /nodes/{name}":                         nodePage,
		"GET /actions/{type}":                       confirmPage,
		"POST /actions/{type}":                      submitAction,
		"/":                                         noSuchPage,
	} {
		routes.Handle(pattern, c.signedIn(load))
	}
	c.routes = http.NewCrossOriginProtection().Handler(routes)
	return c
}

func (c *Console) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	for name, value := range map[string]string{
		"Content-Security-Policy": contentPolicy, "X-Content-Type-Options": "nosniff", "Cache-Control": "no-store",
		"Referrer-Policy": "same-origin", "Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Resource-Policy": "same-origin",
	} {
		w.Header().Set(name, value)
	}
	if c.isLocal() && !c.isOwnHost(request.Host) {
		http.Error(w, "This console answers only at http://"+c.options.Address, http.StatusMisdirectedRequest)
		return
	}
	request.Body = http.MaxBytesReader(w, request.Body, 64<<10)
	c.routes.ServeHTTP(w, request)
}

// Close stops the watches that outlast their viewers.
func (c *Console) Close() { c.shares.close() }

func (c *Console) isLocal() bool { return c.agent.Self() != nil }

// isOwnHost guards against DNS rebinding: a site whose name was made to resolve to loopback. It ignores the port, which
// a tunnel may change.
func (c *Console) isOwnHost(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	own, _, _ := net.SplitHostPort(c.options.Address)
	return strings.Trim(host, "[]") == own || strings.EqualFold(host, "localhost")
}
