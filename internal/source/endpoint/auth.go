// Package endpoint is what Git servers and registries have in common for a client: credentials, time limits, and URLs with secrets.
package endpoint

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
)

// Auth holds a source's credentials. The zero value has none. Files are read at each connection, so a mounted Secret can rotate.
type Auth struct {
	// Username may be empty if the password is a token.
	Username string
	// Password returns a password or a token for HTTPS or a registry. It is called each time that one is needed.
	Password func() (string, error)
	// CAFile holds certificates to trust beside the system's.
	CAFile string
	// SSHKeyFile is a private key without a passphrase, and KnownHostsFile is in OpenSSH's format.
	SSHKeyFile, KnownHostsFile string
	// DockerConfigFile holds a registry's credentials, as an image pull Secret does.
	DockerConfigFile string

	// Ambient allows the user's own credentials where the fields above give none: those of Git, SSH, Docker and a CI job.
	Ambient bool
	// Checkout is a folder whose Git config counts as well if Ambient is set.
	Checkout string
}

// Login is a user and a password or token.
type Login struct{ Username, Password string }

// tokenUser goes with a token that has no user. GitHub wants this name for an app's token, and GitLab and Gitea take any.
const tokenUser = "x-access-token"

// Login returns the explicit user and password, or nil if there is no password.
func (a Auth) Login() (*Login, error) {
	if a.Password == nil {
		return nil, nil
	}
	password, err := a.Password()
	if err != nil {
		return nil, fmt.Errorf("cannot read the password: %w", err)
	}
	// A Secret that was made from a file often ends in a line break.
	password = strings.TrimRight(password, "\r\n")
	if password == "" {
		return nil, errors.New("the password is empty")
	}
	return &Login{cmp.Or(a.Username, tokenUser), password}, nil
}

// JobLogin returns the token of a GitHub Actions or GitLab CI job if the address is that service's own, and otherwise nil.
func JobLogin(address *url.URL) *Login {
	isAt := func(service string) bool {
		parsed, err := url.Parse(service)
		return err == nil && parsed.Host != "" && SameOrigin(parsed, address)
	}
	const public = "https://github.com"
	server, token := cmp.Or(os.Getenv("GITHUB_SERVER_URL"), public), cmp.Or(os.Getenv("GH_TOKEN"), os.Getenv("GITHUB_TOKEN"))
	if token != "" && (isAt(server) || server == public && isAt("https://ghcr.io")) {
		return &Login{tokenUser, token}
	}
	token = os.Getenv("CI_JOB_TOKEN")
	if token != "" && (isAt(os.Getenv("CI_SERVER_URL")) || isAt("https://"+os.Getenv("CI_REGISTRY"))) {
		return &Login{"gitlab-ci-token", token}
	}
	return nil
}
