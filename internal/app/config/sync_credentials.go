package config

import (
	"cmp"
	"errors"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/landfall-dev/landfall/internal/app/notify"
	"github.com/landfall-dev/landfall/internal/app/project"
	"github.com/landfall-dev/landfall/internal/app/syncer"
	"github.com/landfall-dev/landfall/internal/app/yamlfile"
	"github.com/landfall-dev/landfall/internal/base/smallfile"
	"github.com/landfall-dev/landfall/internal/source/remote"
	"github.com/landfall-dev/landfall/internal/source/sops"
)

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

func (r *reader) resolveSync(node *yaml.Node, entry syncEntry) Sync {
	errorsBefore := len(r.Errors)
	s := Sync{WebhookSecret: r.rotating(node, entry.WebhookSecret, "webhookSecret")}
	s.Namespace, s.Account, _ = strings.Cut(entry.ServiceAccount, "/")
	s.Options = syncer.Options{
		Name: entry.Name, URL: r.Resolve(node, entry.URL, "url"), Ref: entry.Ref, Path: entry.Path, Environment: entry.Env,
		Interval: entry.Interval, Auth: r.resolveAuth(node, entry.Auth), NotifyLimits: &notify.Limits{Variables: entry.NotifyVariables},
	}
	s.Options.Logins = map[string]project.Login{}
	for i, login := range entry.Charts {
		at := yamlfile.Descend(node, "charts", strconv.Itoa(i))
		s.Options.Logins[strings.ToLower(login.Host)] = project.Login{
			Username: r.Resolve(at, login.Username, "username"), Password: r.Resolve(at, login.Password, "password"),
		}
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
