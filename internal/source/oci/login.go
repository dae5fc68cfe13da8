package oci

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"regexp"

	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"github.com/landfall-dev/landfall/internal/source/endpoint"
)

// login finds credentials when the registry asks for them, and remembers enough to explain a refusal.
type login struct {
	auth   endpoint.Auth
	guard  *endpoint.Guard
	docker endpoint.DockerLogin
	found  bool
}

func (l *login) credential(ctx context.Context, host string) (auth.Credential, error) {
	found, err := l.find(ctx, host)
	if found != auth.EmptyCredential {
		l.found = true
		l.guard.Basic(endpoint.Login{Username: found.Username, Password: found.Password})
		l.guard.Hide(found.RefreshToken)
		l.guard.Hide(found.AccessToken)
	}
	return found, err
}

func (l *login) find(ctx context.Context, host string) (auth.Credential, error) {
	given, err := l.auth.Login()
	if err != nil {
		return auth.EmptyCredential, err
	}
	if given != nil {
		return auth.Credential{Username: given.Username, Password: given.Password}, nil
	}
	if l.auth.DockerConfigFile != "" {
		if _, err := os.Stat(l.auth.DockerConfigFile); err != nil {
			return auth.EmptyCredential, fmt.Errorf("cannot read the registry's credentials: %w", err)
		}
		l.docker.Files = []string{l.auth.DockerConfigFile}
	} else if l.auth.Ambient {
		l.docker.Files = endpoint.DockerConfigFiles()
	}
	found, err := l.docker.Credential(ctx, host)
	if job := endpoint.JobLogin(&url.URL{Scheme: "https", Host: host}); found == auth.EmptyCredential && job != nil && l.auth.Ambient {
		return auth.Credential{Username: job.Username, Password: job.Password}, nil
	}
	return found, err
}

// quotedRequest is how ORAS starts an error. After a redirect to a storage service, the URL holds a signature.
var quotedRequest = regexp.MustCompile(`(GET|HEAD|POST) "[^"]*": `)

func (l *login) explain(err error, sought string) error {
	status := 0
	if answer, answered := errors.AsType[*errcode.ErrorResponse](err); answered {
		status = answer.StatusCode
	} else if errors.Is(err, auth.ErrBasicCredentialNotFound) {
		status = http.StatusUnauthorized
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errdef.ErrNotFound):
		return fmt.Errorf("the registry has no artifact %q in that repository", sought)
	case errors.Is(err, http.ErrSchemeMismatch):
		return errors.New("the registry does not use TLS, which only one on this machine may do without")
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return fmt.Errorf("%s; %s", endpoint.Answer(status), l.hint())
	case status != 0:
		return errors.New(endpoint.Answer(status))
	case quotedRequest.MatchString(err.Error()):
		return errors.New(l.guard.Quote(quotedRequest.ReplaceAllString(err.Error(), "")))
	}
	return err
}

func (l *login) hint() string {
	switch {
	case l.docker.Used != "":
		return "check the name, and the credentials in " + l.docker.Used
	case l.found:
		return "check the name and the credentials"
	case l.docker.Unreadable != "":
		return l.docker.Unreadable + " is damaged, or its credential helper failed"
	case l.auth.Ambient:
		return "check the name, or log in with `docker login`"
	}
	return "check the name, or give credentials for the registry"
}
