package endpoint

import (
	"context"
	"os"
	"path/filepath"

	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"
)

// DockerConfigFiles returns where `docker login` keeps credentials. A user without a home folder has no such file.
func DockerConfigFiles() []string {
	folder := os.Getenv("DOCKER_CONFIG")
	if folder == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return nil
		}
		folder = filepath.Join(home, ".docker")
	}
	return []string{filepath.Join(folder, "config.json")}
}

// DockerLogin finds a registry's credentials in files of Docker's format, and remembers enough to explain a refusal.
type DockerLogin struct {
	Files []string
	// Used is the file that gave credentials, and Unreadable one that is damaged or whose helper failed.
	Used, Unreadable string
}

// Credential passes over a broken file or helper, since what is public needs neither.
func (l *DockerLogin) Credential(ctx context.Context, host string) (auth.Credential, error) {
	for _, file := range l.Files {
		var found auth.Credential
		store, err := credentials.NewStore(file, credentials.StoreOptions{DetectDefaultNativeStore: true})
		if err == nil {
			found, err = credentials.Credential(store)(ctx, host)
		}
		if err != nil {
			// The error is dropped, because it can quote the credentials.
			l.Unreadable = file
		} else if found != auth.EmptyCredential {
			l.Used = file
			return found, nil
		}
	}
	return auth.EmptyCredential, nil
}
