package config

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/landfall-dev/landfall/internal/app/notify"
	"github.com/landfall-dev/landfall/internal/app/syncer"
	"github.com/landfall-dev/landfall/internal/app/yamlfile"
)

type syncEntry struct {
	Name            string              `yaml:"name"`
	URL             yamlfile.Credential `yaml:"url"`
	Ref             string              `yaml:"ref"`
	Path            string              `yaml:"path"`
	Env             string              `yaml:"env"`
	Interval        time.Duration       `yaml:"interval"`
	ServiceAccount  string              `yaml:"serviceAccount"`
	Auth            authEntry           `yaml:"auth"`
	Charts          []loginEntry        `yaml:"charts"`
	AgeKey          yamlfile.Credential `yaml:"ageKey"`
	WebhookSecret   yamlfile.Credential `yaml:"webhookSecret"`
	Notify          []notify.Receiver   `yaml:"notify"`
	NotifyVariables []string            `yaml:"notifyVariables"`
}

type authEntry struct {
	Username     yamlfile.Credential `yaml:"username"`
	Password     yamlfile.Credential `yaml:"password"`
	CA           string              `yaml:"ca"`
	SSHKey       string              `yaml:"sshKey"`
	KnownHosts   string              `yaml:"knownHosts"`
	DockerConfig string              `yaml:"dockerConfig"`
}

type loginEntry struct {
	Host     string              `yaml:"host"`
	Username yamlfile.Credential `yaml:"username"`
	Password yamlfile.Credential `yaml:"password"`
}

// Sync is an entry of "syncs:". It has only the credentials that the entry names.
type Sync struct {
	// Options lack what is the agent's to give: Notify, Charts, Metrics and the like.
	Options syncer.Options
	// Namespace and Account name the ServiceAccount.
	Namespace, Account string
	// WebhookSecret is nil if the sync takes no webhooks.
	WebhookSecret func() (string, error)
	Receivers     []notify.Receiver
}

// listedSync is an entry whose credentials have not been read.
type listedSync struct {
	syncEntry
	node *yaml.Node
}

var (
	noCredential yamlfile.Credential
	validHost    = regexp.MustCompile(`^([\w.-]+|\[[0-9A-Fa-f:.]+\])(:\d+)?$`)
)

// HasSyncs reports whether the file lists any.
func (c *Config) HasSyncs() bool { return len(c.syncs) > 0 }

func (r *reader) readSync(node *yaml.Node, entry syncEntry) {
	at := func(path ...string) *yaml.Node { return yamlfile.Descend(node, path...) }
	switch {
	case entry.Name == "":
		r.Fail(node, "the sync has no name")
	case len(validation.IsDNS1123Label(entry.Name)) > 0:
		r.Fail(at("name"), "name: use at most 63 lower-case letters, digits and hyphens")
	case slices.ContainsFunc(r.config.syncs, func(other listedSync) bool { return other.Name == entry.Name }):
		r.Fail(at("name"), "two syncs are named %s; give each a name of its own", entry.Name)
	}
	if entry.URL == noCredential {
		r.Fail(node, "the sync has no url")
	}
	namespace, account, _ := strings.Cut(entry.ServiceAccount, "/")
	if entry.ServiceAccount == "" {
		r.Fail(node, "the sync has no serviceAccount; name the one that it runs as, as NAMESPACE/NAME")
	} else if len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Subdomain(account)) > 0 {
		r.Fail(at("serviceAccount"), "serviceAccount: want NAMESPACE/NAME, such as shop/deployer")
	}
	if yamlfile.Child(node, "interval") != nil && entry.Interval <= 0 {
		r.Fail(at("interval"), "interval: must be more than zero")
	}
	for i, login := range entry.Charts {
		sameHost := func(other loginEntry) bool { return strings.EqualFold(other.Host, login.Host) }
		switch where := at("charts", strconv.Itoa(i)); {
		case !validHost.MatchString(login.Host):
			r.Fail(where, "charts: host must be a name without a scheme or a path, such as ghcr.io or charts.example.com:8443")
		case slices.ContainsFunc(entry.Charts[:i], sameHost):
			r.Fail(where, "charts: %s is listed twice", login.Host)
		case login.Username == noCredential || login.Password == noCredential:
			r.Fail(where, "charts: %s needs a username and a password", login.Host)
		}
	}
	for i, receiver := range entry.Notify {
		if err := receiver.Validate(); err != nil {
			r.Fail(at("notify", strconv.Itoa(i)), "notify: %v", err)
		} else if receiver.IsStatus() && receiver.Token == noCredential {
			// The default would be the agent's own variable, which is not this sync's.
			r.Fail(at("notify", strconv.Itoa(i)), "notify: a sync's commit status needs a token")
		}
	}
	r.config.syncs = append(r.config.syncs, listedSync{entry, node})
}
