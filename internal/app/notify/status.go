package notify

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// forge is what differs between GitHub's commit statuses and GitLab's.
type forge struct {
	// host and api are those of the public service.
	host, api string
	// apiVariable and repositoryVariable are set by its CI.
	apiVariable, repositoryVariable string
	// collection is the part of the API's path before a repository.
	collection       string
	descriptionLimit int
}

var forges = map[string]forge{
	gitHub: {"github.com", "https://api.github.com", "GITHUB_API_URL", "GITHUB_REPOSITORY", "/repos/", 140},
	gitLab: {"gitlab.com", "https://gitlab.com/api/v4", "CI_API_V4_URL", "CI_PROJECT_PATH", "/projects/", 255},
}

const nameLimit = 255

var (
	fullCommit = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)
	scpLike    = regexp.MustCompile(`^(?:[^@/]+@)?([^:/]+):([^/].*)$`)
)

// statusURL returns "" if no status can be set. The error is nil for an artifact that names no commit.
func (r Receiver) statusURL(report Report) (string, error) {
	id := report.Commit.GitCommit()
	switch {
	case id == "" && report.Commit.ID != "":
		return "", nil
	case strings.HasSuffix(id, "-dirty"):
		return "", errors.New("the input has uncommitted changes, so the result is not that of a commit")
	case !fullCommit.MatchString(id):
		return "", errors.New("the commit's full hash is not known")
	}
	f := forges[r.Format]
	api, inURL, _ := strings.Cut(strings.TrimRight(r.URL.Text, "/"), f.collection)
	inURL, _ = url.PathUnescape(inURL)
	host, ofSource := repositoryOf(report.Source)
	if report.Commit.Revision != "" {
		host, ofSource = "", "" // An artifact's URL is that of a registry.
	}
	api = cmp.Or(api, strings.TrimRight(os.Getenv(f.apiVariable), "/"))
	repository := cmp.Or(r.Repository, inURL, ofSource, os.Getenv(f.repositoryVariable))
	switch {
	case api == "" && host != "" && host != f.host:
		// The token is not sent to the source's host, which may be another forge, nor to the public service.
		return "", fmt.Errorf("the source is not on %s; give the receiver the URL of the API, or set %s", f.host, f.apiVariable)
	case !isRepository(r.Format, repository):
		return "", fmt.Errorf("the repository is not known; give the receiver one, or set %s", f.repositoryVariable)
	case r.Format == gitLab:
		repository = url.PathEscape(repository)
	}
	address := cmp.Or(api, f.api) + f.collection + repository + "/statuses/" + id
	if _, err := parseURL(address); err != nil {
		return "", err
	}
	return address, nil
}

// repositoryOf reads a Git URL. It returns nothing for one without a host.
func repositoryOf(source string) (host, path string) {
	if parts := scpLike.FindStringSubmatch(source); parts != nil {
		host, path = parts[1], parts[2]
	} else if address, err := url.Parse(source); err == nil && address.Host != "" {
		host, path = address.Hostname(), address.Path
	}
	return strings.TrimPrefix(strings.ToLower(host), "ssh."), strings.TrimSuffix(strings.Trim(path, "/"), ".git")
}

type commitStatus struct {
	State string `json:"state"`
	// Context is GitHub's field for the name.
	Context     string `json:"context,omitempty"`
	Name        string `json:"name,omitempty"`
	Description string `json:"description"`
	TargetURL   string `json:"target_url,omitempty"`
}

// status returns the request's body. Both forges show a description as plain text.
func (r Receiver) status(s summary) []byte {
	name := cmp.Or(r.Context, "landfall")
	for _, part := range slices.Compact([]string{s.Environment, s.Name}) {
		if part != "" {
			name += "/" + part
		}
	}
	name = threeByte(oneLine(name, nameLimit))
	description := threeByte(oneLine(cmp.Or(s.cause(), s.countsOrOutcome()), forges[r.Format].descriptionLimit))
	if r.Format == gitLab {
		state := [...]string{"failed", "failed", "canceled", "failed", "skipped", "success", "success"}[s.outcome]
		return encode(commitStatus{State: state, Name: name, Description: description, TargetURL: runURL()})
	}
	// GitHub has no state for what was skipped, which has neither failed nor arrived.
	state := [...]string{"failure", "failure", "error", "error", "pending", "success", "success"}[s.outcome]
	return encode(commitStatus{State: state, Context: name, Description: description, TargetURL: runURL()})
}

func (s summary) countsOrOutcome() string {
	if len(s.rows) == 0 && s.outcome == healthy {
		return "nothing changed"
	}
	if len(s.rows) < 2 || s.outcome < unchecked {
		return s.outcome.String()
	}
	return s.counts()
}

// threeByte replaces the characters that take four bytes in UTF-8, such as emoji, which GitHub refuses in a status.
func threeByte(text string) string {
	return strings.Map(func(r rune) rune {
		if r > 0xffff {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// runURL is the page of the CI job that this process runs in, or "".
func runURL() string {
	page := os.Getenv("CI_JOB_URL")
	if run := os.Getenv("GITHUB_RUN_ID"); run != "" {
		page = os.Getenv("GITHUB_SERVER_URL") + "/" + os.Getenv("GITHUB_REPOSITORY") + "/actions/runs/" + run
	}
	if _, err := parseURL(page); err != nil || len(page) > nameLimit {
		return ""
	}
	return page
}
