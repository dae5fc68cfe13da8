package notify

import (
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/landfall-dev/landfall/internal/app/events/sink"
	"github.com/landfall-dev/landfall/internal/app/yamlfile"
)

// The formats.
const (
	slack       = "slack"
	cloudEvents = "cloudevents"
	gitHub      = "github"
	gitLab      = "gitlab"
)

var formats = []string{slack, cloudEvents, gitHub, gitLab}

// Receiver is an entry of "notify:".
type Receiver struct {
	// URL is a webhook's. For a commit status it is the API's, and may be left out.
	URL yamlfile.Credential `yaml:"url"`
	// Format is by default slack for Slack's own hosts, and cloudevents for any other.
	Format string              `yaml:"format"`
	Token  yamlfile.Credential `yaml:"token"`
	// Secret signs a CloudEvent.
	Secret yamlfile.Credential `yaml:"secret"`
	// Repository and Context are for a commit status. Context is the first part of its name.
	Repository string `yaml:"repository"`
	Context    string `yaml:"context"`
}

var (
	none            yamlfile.Credential
	validRepository = regexp.MustCompile(`^[\w.-]+(/[\w.-]+)*$`)
	onlyDots        = regexp.MustCompile(`(^|/)\.+(/|$)`)
	formatPrefix    = regexp.MustCompile(`^([A-Za-z]+)=`)
)

// ParseFlag reads a value of --notify: URL, FORMAT=URL, github or gitlab. Its error quotes nothing of the value.
func ParseFlag(value string) (Receiver, error) {
	r := Receiver{URL: yamlfile.Credential{Text: strings.TrimSpace(value)}}
	if match := formatPrefix.FindStringSubmatch(r.URL.Text); match != nil {
		r.Format, r.URL.Text = match[1], r.URL.Text[len(match[0]):]
	} else if slices.Contains(formats, value) {
		r = Receiver{Format: value}
	}
	if value == "" || strings.HasSuffix(value, "=") && r.URL == none {
		return r, errors.New("the URL is empty")
	}
	r = r.withFormat()
	return r, r.Validate()
}

// Validate checks what can be checked without the environment or a file. Its error quotes no URL and no credential.
func (r Receiver) Validate() error {
	switch {
	case r.Format != "" && !slices.Contains(formats, r.Format):
		return errors.New("the format must be slack, cloudevents, github or gitlab")
	case r.URL == none && !r.IsStatus():
		return errors.New("the receiver has no url")
	case !r.IsStatus() && (r.Repository != "" || r.Context != ""):
		return errors.New("repository and context apply only to the formats github and gitlab")
	case r.Secret != none && r.Format != "" && r.Format != cloudEvents:
		return errors.New("secret applies only to the format cloudevents")
	case r.Repository != "" && !isRepository(r.Format, r.Repository):
		return errors.New("repository must be a path such as acme/shop")
	case r.URL.Text == "":
		return nil
	}
	if _, err := parseURL(r.URL.Text); err != nil {
		return err
	}
	remote, err := sink.Open(sink.Options{URL: r.URL.Text, Token: r.Token.Text, Secret: r.Secret.Text})
	if err == nil {
		remote.Close()
	}
	return err
}

// IsStatus reports whether the receiver takes commit statuses.
func (r Receiver) IsStatus() bool { return r.Format == gitHub || r.Format == gitLab }

// isRepository accepts GitHub's owner and name, and GitLab's path of any depth or its number for a project.
func isRepository(format, path string) bool {
	return validRepository.MatchString(path) && !onlyDots.MatchString(path) && (format != gitHub || strings.Count(path, "/") == 1)
}

func parseURL(text string) (*url.URL, error) {
	address, err := url.Parse(text)
	if err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, errors.New("the URL is not valid: want http(s)://HOST/PATH")
	}
	return address, nil
}

// withFormat fills in the default format, if the URL is known.
func (r Receiver) withFormat() Receiver {
	address, err := parseURL(r.URL.Text)
	if err != nil || r.Format != "" {
		return r
	}
	r.Format = cloudEvents
	if host := strings.ToLower(address.Hostname()); host == "hooks.slack.com" || host == "hooks.slack-gov.com" {
		r.Format = slack
	}
	return r
}
