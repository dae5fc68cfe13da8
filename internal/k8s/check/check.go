// Package check asks an application whether it works: by HTTP of its pods, or by a query of Prometheus.
// Every request goes through the API server as the caller, so RBAC decides and a check cannot name an address.
package check

import (
	"errors"
	"fmt"
	"math"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/manifest"
)

// Spec is a check as its user wrote it. It has the fields of rollout.Check, where they are documented.
type Spec struct {
	HTTP       string
	Prometheus string
	Query      string
	Min, Max   *float64
	Bad, Total string
}

// Check is a valid Spec.
type Check struct {
	Spec
	// Service has no namespace if the URL names none, until [Check.Among] gives it one.
	Service manifest.ID
	// port is the Service's, and 0 if the URL names none.
	port int32
	url  *url.URL
}

var withUser = regexp.MustCompile(`^([^/]*//)?[^/]*@`)

// Parse checks a Spec.
func Parse(spec Spec) (Check, error) {
	if err := spec.checkFields(); err != nil {
		return Check{}, err
	}
	c := Check{Spec: spec}
	return c, c.parseURL(strings.TrimSpace(spec.HTTP + spec.Prometheus))
}

func (s Spec) checkFields() error {
	isNoNumber := func(bound *float64) bool { return bound != nil && (math.IsNaN(*bound) || math.IsInf(*bound, 0)) }
	switch {
	case (s.HTTP == "") == (s.Prometheus == ""):
		return errors.New("a check needs either http or prometheus")
	case s.HTTP != "" && (s.Query != "" || s.Min != nil || s.Max != nil):
		return errors.New("query, min and max belong to a prometheus check, not to http")
	case s.HTTP != "" && s.IsComparison():
		return errors.New("bad and total belong to a prometheus check, not to http")
	case s.HTTP != "":
		return nil
	case s.IsComparison():
		return s.checkComparison()
	case strings.TrimSpace(s.Query) == "":
		return errors.New("a prometheus check needs a query, or bad and total")
	case s.Min == nil && s.Max == nil:
		return errors.New("a prometheus check needs min, max or both")
	case isNoNumber(s.Min) || isNoNumber(s.Max):
		return errors.New("min and max must be finite numbers")
	case s.Min != nil && s.Max != nil && *s.Min > *s.Max:
		return fmt.Errorf("min %v is greater than max %v, so the check could never pass", *s.Min, *s.Max)
	}
	return nil
}

func (s Spec) checkComparison() error {
	switch {
	case s.Query != "" || s.Min != nil || s.Max != nil:
		return errors.New("a check with bad and total takes no query, min or max; write those as a check of their own")
	case strings.TrimSpace(s.Bad) == "" || strings.TrimSpace(s.Total) == "":
		return errors.New("a comparison needs both bad and total")
	case !podsVariable.MatchString(s.Bad) || !podsVariable.MatchString(s.Total):
		return errors.New(`bad and total must each name $pods, as in pod=~"$pods", or both sides would be the same`)
	case longestRange(s.Bad) > 0 || longestRange(s.Total) > 0:
		return errors.New("bad and total must be counters as they are, without rate(), increase() or another range")
	}
	return nil
}

func (c *Check) parseURL(text string) error {
	const form = "write it as http://SERVICE[.NAMESPACE][:PORT]/PATH"
	// Such a URL is not quoted, since it may hold a password.
	if withUser.MatchString(text) {
		return errors.New("a check's URL cannot hold a user or a password")
	}
	parsed, err := url.Parse(text)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Host == "" {
		return fmt.Errorf("%q is not the URL of a Service; %s", text, form)
	}
	host := strings.ToLower(parsed.Hostname())
	name, rest, _ := strings.Cut(host, ".")
	namespace, domain, _ := strings.Cut(rest, ".")
	isInCluster := domain == "" || domain == "svc" || strings.HasPrefix(domain, "svc.")
	if !isInCluster || !isLabel(name) || rest != "" && !isLabel(namespace) {
		return fmt.Errorf("%q does not name a Service: a check goes through the API server, and not to an address; %s", text, form)
	}
	if parsed.Port() != "" {
		port, err := strconv.ParseUint(parsed.Port(), 10, 16)
		if err != nil || port == 0 {
			return fmt.Errorf("%q has a port that is not between 1 and 65535", text)
		}
		c.port = int32(port)
	}
	// The path is put after the API server's own, which such a segment would climb out of.
	if segments := strings.Split(parsed.Path, "/"); slices.Contains(segments, "..") || slices.Contains(segments, ".") {
		return fmt.Errorf(`%q has "." or ".." in its path`, text)
	}
	if c.Prometheus != "" && parsed.RawQuery != "" {
		return fmt.Errorf("%q must end at Prometheus's own path; the query has a key of its own", text)
	}
	// url.Parse leaves a space in the query as it is, which a request cannot carry.
	parsed.RawQuery = strings.ReplaceAll(parsed.RawQuery, " ", "%20")
	c.url = parsed
	c.Service = manifest.ID{Kind: kinds.Service.Kind, Namespace: namespace, Name: name}
	return nil
}

func isLabel(name string) bool { return len(validation.IsDNS1123Label(name)) == 0 }

// Among returns the check with its Service's namespace filled in. A bare name is that of a Service among the run's
// objects, and otherwise of one in the default namespace, which also wins between namesakes.
func (c Check) Among(objects []manifest.ID, defaultNamespace string) Check {
	if c.Service.Namespace != "" {
		return c
	}
	c.Service.Namespace = defaultNamespace
	isNamesake := func(id manifest.ID) bool { return id.GroupKind() == kinds.Service && id.Name == c.Service.Name }
	if i := slices.IndexFunc(objects, isNamesake); i >= 0 && !slices.Contains(objects, c.Service) {
		c.Service = objects[i]
	}
	return c
}

// String names the check in a message.
func (c Check) String() string {
	if c.HTTP != "" {
		return c.url.String()
	}
	return strings.Join(strings.Fields(c.Query+c.Bad), " ")
}

// defaultPort is the port that the URL's scheme stands for.
func (c Check) defaultPort() int32 {
	if c.url.Scheme == "https" {
		return 443
	}
	return 80
}
