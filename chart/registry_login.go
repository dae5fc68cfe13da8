package chart

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"helm.sh/helm/v4/pkg/helmpath"
	"oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote/auth"

	"github.com/landfall-dev/landfall/internal/source/chartfiles"
	"github.com/landfall-dev/landfall/internal/source/endpoint"
)

// loginFiles returns where `helm registry login` and `docker login` keep credentials, or name the helpers that do.
func loginFiles() []string {
	ofHelm := cmp.Or(os.Getenv("HELM_REGISTRY_CONFIG"), helmpath.ConfigPath("registry", "config.json"))
	return append([]string{ofHelm}, endpoint.DockerConfigFiles()...)
}

// registryLogin finds a registry's credentials when it asks for them, and remembers enough to explain a refusal.
type registryLogin struct {
	stored endpoint.DockerLogin
	host   string
	// given is for the host, and comes before the files.
	given      chartfiles.Login
	isConfined bool
}

func (l *registryLogin) credential(ctx context.Context, host string) (auth.Credential, error) {
	// The client asks under the name of the server, which for Docker Hub is not that of the registry.
	if l.given != (chartfiles.Login{}) && host == (registry.Reference{Registry: l.host}).Host() {
		return auth.Credential{Username: l.given.Username, Password: l.given.Password}, nil
	}
	return l.stored.Credential(ctx, host)
}

func (l *registryLogin) hint() string {
	switch {
	case l.isConfined:
		return confinedLoginHint
	case l.stored.Used != "":
		return fmt.Sprintf("check the chart's name, and the credentials for %s in %s", l.host, l.stored.Used)
	case l.stored.Unreadable != "":
		return fmt.Sprintf("%s is damaged, or its credential helper failed", l.stored.Unreadable)
	}
	return fmt.Sprintf("check the chart's name, or log in with `helm registry login %s`", l.host)
}
