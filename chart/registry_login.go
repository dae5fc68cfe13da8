package chart

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"helm.sh/helm/v4/pkg/helmpath"
	"oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"

	"github.com/landfall-dev/landfall/internal/source/chartfiles"
)

// loginFiles returns where `helm registry login` and `docker login` keep credentials, or name the helpers that do.
func loginFiles() []string {
	files := []string{cmp.Or(os.Getenv("HELM_REGISTRY_CONFIG"), helmpath.ConfigPath("registry", "config.json"))}
	docker := os.Getenv("DOCKER_CONFIG")
	if docker == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return files
		}
		docker = filepath.Join(home, ".docker")
	}
	return append(files, filepath.Join(docker, "config.json"))
}

// registryLogin finds a registry's credentials when it asks for them, and remembers enough to explain a refusal.
type registryLogin struct {
	files            []string
	host             string
	used, unreadable string
	// given is for the host, and comes before the files.
	given      chartfiles.Login
	isConfined bool
}

// credential passes over a broken file or helper, since a public chart needs neither.
func (l *registryLogin) credential(ctx context.Context, host string) (auth.Credential, error) {
	// The client asks under the name of the server, which for Docker Hub is not that of the registry.
	if l.given != (chartfiles.Login{}) && host == (registry.Reference{Registry: l.host}).Host() {
		return auth.Credential{Username: l.given.Username, Password: l.given.Password}, nil
	}
	for _, file := range l.files {
		var found auth.Credential
		store, err := credentials.NewStore(file, credentials.StoreOptions{DetectDefaultNativeStore: true})
		if err == nil {
			found, err = credentials.Credential(store)(ctx, host)
		}
		if err != nil {
			// The error is dropped, because it can quote the credentials.
			l.unreadable = file
		} else if found != auth.EmptyCredential {
			l.used = file
			return found, nil
		}
	}
	return auth.EmptyCredential, nil
}

func (l *registryLogin) hint() string {
	switch {
	case l.isConfined:
		return confinedLoginHint
	case l.used != "":
		return fmt.Sprintf("check the chart's name, and the credentials for %s in %s", l.host, l.used)
	case l.unreadable != "":
		return fmt.Sprintf("%s is damaged, or its credential helper failed", l.unreadable)
	}
	return fmt.Sprintf("check the chart's name, or log in with `helm registry login %s`", l.host)
}
