package config

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/landfall-dev/landfall/internal/app/notify"
	"github.com/landfall-dev/landfall/internal/app/syncer"
	"github.com/landfall-dev/landfall/internal/app/yamlfile"
	"github.com/landfall-dev/landfall/internal/base/smallfile"
	"github.com/landfall-dev/landfall/internal/source/remote"
	"github.com/landfall-dev/landfall/internal/source/sops"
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

var noCredential yamlfile.Credential

// HasSyncs reports whether the file lists any.
func (c *Config) HasSyncs() bool { return len(c.syncs) > 0 }

// Syncs reads the credentials of the file's syncs, which only the agent needs. Its error is a manifest.Errors.
func (c *Config) Syncs() ([]Sync, error) {
	r := &reader{Reader: yamlfile.Reader{Path: c.path}}
	var syncs []Sync
	for _, listed := range c.syncs {
		syncs = append(syncs, r.resolveSync(listed.node, listed.syncEntry))
	}
	if len(r.Errors) > 0 {
		return nil, r.Errors
	}
	return syncs, nil
}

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

func (r *reader) resolveSync(node *yaml.Node, entry syncEntry) Sync {
	errorsBefore := len(r.Errors)
	s := Sync{WebhookSecret: r.rotating(node, entry.WebhookSecret, "webhookSecret")}
	s.Namespace, s.Account, _ = strings.Cut(entry.ServiceAccount, "/")
	s.Options = syncer.Options{
		Name: entry.Name, URL: r.Resolve(node, entry.URL, "url"), Ref: entry.Ref, Path: entry.Path, Environment: entry.Env,
		Interval: entry.Interval, Auth: r.resolveAuth(node, entry.Auth), NotifyLimits: &notify.Limits{Variables: entry.NotifyVariables},
	}
	if text := r.Resolve(node, entry.AgeKey, "ageKey"); text != "" {
		var err error
		s.Options.Keys, err = sops.ParseKeys(text)
		if err != nil {
			r.Fail(yamlfile.Descend(node, "ageKey"), "ageKey: %v", err)
		}
	}
	for i, receiver := range entry.Notify {
		s.Receivers = append(s.Receivers, r.checkReceiver(yamlfile.Descend(node, "notify", strconv.Itoa(i)), receiver))
	}
	if len(r.Errors) == errorsBefore {
		if err := s.Options.Validate(); err != nil {
			r.Fail(node, "sync %s: %v", entry.Name, err)
		}
	}
	return s
}

func (r *reader) resolveAuth(node *yaml.Node, entry authEntry) remote.Auth {
	file := func(key, path string) string {
		if path == "" {
			return ""
		}
		if _, err := smallfile.Read(r.Beside(path)); err != nil {
			// The path is not quoted, since a key may have been given in its place.
			r.Fail(yamlfile.Descend(node, "auth", key), "auth.%s: must be the path of a file: %v", key, cmp.Or(errors.Unwrap(err), err))
		}
		return r.Beside(path)
	}
	return remote.Auth{
		Username: r.Resolve(node, entry.Username, "auth", "username"), Password: r.rotating(node, entry.Password, "auth", "password"),
		CAFile: file("ca", entry.CA), SSHKeyFile: file("sshKey", entry.SSHKey), KnownHostsFile: file("knownHosts", entry.KnownHosts),
		DockerConfigFile: file("dockerConfig", entry.DockerConfig),
	}
}

// checkReceiver returns the receiver with its files still named, since they are read for each message.
func (r *reader) checkReceiver(node *yaml.Node, receiver notify.Receiver) notify.Receiver {
	errorsBefore := len(r.Errors)
	resolved := receiver
	resolved.URL = yamlfile.Credential{Text: r.Resolve(node, receiver.URL, "url")}
	resolved.Token = yamlfile.Credential{Text: r.Resolve(node, receiver.Token, "token")}
	resolved.Secret = yamlfile.Credential{Text: r.Resolve(node, receiver.Secret, "secret")}
	if err := resolved.Validate(); err != nil && len(r.Errors) == errorsBefore {
		r.Fail(node, "notify: %v", err)
	}
	for _, c := range []*yamlfile.Credential{&receiver.URL, &receiver.Token, &receiver.Secret} {
		c.File = r.Beside(c.File)
	}
	return receiver
}

// rotating checks a credential, and returns a function that reads it anew: the kubelet rewrites a mounted Secret that has
// changed. It returns nil for a credential that is not given.
func (r *reader) rotating(node *yaml.Node, c yamlfile.Credential, path ...string) func() (string, error) {
	if r.Resolve(node, c, path...) == "" {
		return nil
	}
	file := r.Path
	return func() (string, error) {
		again := yamlfile.Reader{Path: file}
		text := again.Resolve(node, c, path...)
		if len(again.Errors) > 0 {
			// This is no manifest.Errors, which would pass for a mistake in what is synced.
			return "", errors.New(again.Errors.Error())
		}
		return text, nil
	}
}
