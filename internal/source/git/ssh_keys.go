package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kevinburke/ssh_config"
	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/landfall-dev/landfall/internal/source/endpoint"
)

type sshSettings struct {
	user, hostPort       string
	keyFiles, knownHosts []string
}

// readSSHSettings takes from the user's ~/.ssh only if the credentials are ambient.
func readSSHSettings(address *url.URL, auth endpoint.Auth) sshSettings {
	var settings sshSettings
	get := func(string) string { return "" }
	if home, err := os.UserHomeDir(); err == nil && auth.Ambient {
		all := readSSHConfig(filepath.Join(home, ".ssh", "config"), address.Hostname())
		get = func(key string) string { return cmp.Or(all(key)...) }
		existing := func(configured []string, usual ...string) (files []string) {
			if len(configured) == 0 {
				configured = usual
			}
			for _, file := range configured {
				file = strings.Trim(file, `"`)
				if rest, inHome := strings.CutPrefix(file, "~/"); inHome {
					file = filepath.Join(home, rest)
				}
				if _, err := os.Stat(file); err == nil {
					files = append(files, file)
				}
			}
			return files
		}
		settings.keyFiles = existing(all("IdentityFile"), "~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa")
		settings.knownHosts = slices.Concat(
			existing(strings.Fields(get("UserKnownHostsFile")), "~/.ssh/known_hosts"), existing(nil, "/etc/ssh/ssh_known_hosts"))
	}
	if auth.KnownHostsFile != "" {
		settings.knownHosts = []string{auth.KnownHostsFile}
	}
	host := strings.ReplaceAll(cmp.Or(get("HostName"), "%h"), "%h", address.Hostname())
	settings.user = cmp.Or(address.User.Username(), get("User"), "git")
	settings.hostPort = net.JoinHostPort(strings.ToLower(host), cmp.Or(address.Port(), get("Port"), "22"))
	return settings
}

// readSSHConfig returns a host's values for a key. It leaves out Match blocks, for which the library would refuse the whole file.
func readSSHConfig(path, host string) func(key string) []string {
	content, _ := os.ReadFile(path)
	var kept strings.Builder
	inMatch := false
	for line := range strings.Lines(string(content)) {
		if words := strings.Fields(strings.ToLower(line)); len(words) > 0 && (words[0] == "match" || words[0] == "host") {
			inMatch = words[0] == "match"
		}
		if !inMatch {
			kept.WriteString(line)
		}
	}
	config, err := ssh_config.Decode(strings.NewReader(kept.String()))
	return func(key string) (values []string) {
		if err == nil {
			values, _ = config.GetAll(host, key)
		}
		return values
	}
}

type hostKeyError string

func (e hostKeyError) Error() string { return string(e) }

// checkHostKeys has the client accept only a known host. It asks for the kinds of key that are known, since a server has several.
func checkHostKeys(config *ssh.ClientConfig, settings sshSettings) error {
	known, err := knownhosts.NewDB(settings.knownHosts...)
	if err != nil {
		return fmt.Errorf("cannot read the known hosts: %w", err)
	}
	config.HostKeyAlgorithms = known.HostKeyAlgorithms(settings.hostPort)
	// OpenSSH also takes a key that is known for the host without a port. If the port has another, the host is not known.
	name, _, _ := net.SplitHostPort(settings.hostPort)
	withoutPort := net.JoinHostPort(name, "22")
	if preferred := known.HostKeyAlgorithms(withoutPort); len(config.HostKeyAlgorithms) == 0 && len(preferred) > 0 {
		config.HostKeyAlgorithms = slices.Concat(preferred, ssh.SupportedAlgorithms().HostKeys)
	}
	config.HostKeyCallback = func(hostPort string, remote net.Addr, key ssh.PublicKey) error {
		err := known.HostKeyCallback()(hostPort, remote, key)
		if knownhosts.IsHostUnknown(err) && known.HostKeyCallback()(withoutPort, remote, key) == nil {
			return nil
		}
		host, files := knownhosts.Normalize(hostPort), cmp.Or(strings.Join(settings.knownHosts, " or "), "a known hosts file")
		shown := key.Type() + " " + ssh.FingerprintSHA256(key)
		switch {
		case err == nil:
			return nil
		case knownhosts.IsHostUnknown(err):
			return hostKeyError(fmt.Sprintf("the host %s is not known; check that its key is %s, and add that to %s", host, shown, files))
		case knownhosts.IsHostKeyChanged(err):
			return hostKeyError(fmt.Sprintf(
				"the host key of %s has changed to %s; someone may be intercepting the connection, and if not, update %s", host, shown, files))
		}
		return hostKeyError(fmt.Sprintf("the host key of %s is not trusted: %v", host, err))
	}
	return nil
}

// keys returns the keys to offer, and a note for the error if the server takes none. An SSH agent is used until the context ends.
func (s *sshServer) keys(ctx context.Context, settings sshSettings) (keys []ssh.Signer, note string, err error) {
	if s.auth.SSHKeyFile != "" {
		key, err := readKey(s.auth.SSHKeyFile)
		return []ssh.Signer{key}, "", err
	}
	if socket := os.Getenv("SSH_AUTH_SOCK"); socket != "" && s.auth.Ambient {
		if connection, err := (&net.Dialer{}).DialContext(ctx, "unix", socket); err == nil {
			context.AfterFunc(ctx, func() { _ = connection.Close() })
			keys, _ = agent.NewClient(connection).Signers()
		}
	}
	var fromFiles []ssh.Signer
	for _, file := range settings.keyFiles {
		if key, err := readKey(file); err == nil {
			fromFiles = append(fromFiles, key)
		} else if len(keys) == 0 {
			note = "; " + err.Error()
		}
	}
	// A host such as GitHub takes the first key of any account, so the one that the config names for it goes first.
	return append(fromFiles, keys...), note, nil
}

func readKey(path string) (ssh.Signer, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		// The path is left out, since the key itself may have been given in its place.
		return nil, fmt.Errorf("cannot read the SSH key's file: %w", errors.Unwrap(err))
	}
	key, err := ssh.ParsePrivateKey(content)
	if _, isLocked := errors.AsType[*ssh.PassphraseMissingError](err); isLocked {
		return nil, fmt.Errorf("the SSH key %s has a passphrase; add it to an SSH agent, or use a key without one", path)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not a private SSH key", path)
	}
	return key, nil
}
