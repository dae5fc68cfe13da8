package chart

import (
	"cmp"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"regexp"
	"strings"

	"helm.sh/helm/v4/pkg/helmpath"
	"sigs.k8s.io/yaml"

	"github.com/landfall-dev/landfall/internal/base/smallfile"
	"github.com/landfall-dev/landfall/internal/source/chartfiles"
)

// repositoryList is what `helm repo add` has stored.
type repositoryList []repository

func repositoryListFile() string {
	return cmp.Or(os.Getenv("HELM_REPOSITORY_CONFIG"), helmpath.ConfigPath("repositories.yaml"))
}

func readRepositoryList(path string) (repositoryList, error) {
	text, err := smallfile.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, badSource("Helm's list of repositories: %w", err)
	}
	var file struct {
		Repositories repositoryList `json:"repositories"`
	}
	err = yaml.Unmarshal(chartfiles.WithoutMark(text), &file)
	if err != nil {
		// The parser's message can quote a password.
		where := regexp.MustCompile(` line \d+`).FindString(err.Error())
		return nil, badSource("%s%s: this is not a valid list of repositories", path, where)
	}
	return file.Repositories, nil
}

func (l repositoryList) names() []string {
	var names []string
	for _, repo := range l {
		names = append(names, repo.Name)
	}
	return names
}

func (l repositoryList) named(name string) (repository, bool) {
	for _, repo := range l {
		if repo.Name == name {
			return repo, true
		}
	}
	return repository{}, false
}

// at returns a repository for a URL, with the settings of the listed one that most closely contains it, if any does.
func (l repositoryList) at(address *url.URL) repository {
	var closest repository
	longest := 0
	for _, repo := range l {
		base, err := parseHTTP(repo.URL)
		if err != nil {
			continue
		}
		prefix := asFolder(base)
		if len(prefix) > longest && strings.HasPrefix(asFolder(address), prefix) {
			closest, longest = repo.withLoginOf(base), len(prefix)
		}
	}
	closest.URL = address.String()
	return closest
}

func asFolder(address *url.URL) string {
	return originOf(address) + strings.TrimRight(address.Path, "/") + "/"
}
