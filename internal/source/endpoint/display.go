package endpoint

import (
	"regexp"
	"strings"

	"github.com/landfall-dev/landfall/internal/source/tree"
)

var (
	schemePrefix = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.-]*://`)
	digestSuffix = regexp.MustCompile(`@sha(256|512):[0-9a-f]+$`)
	// sshUser is at the start of ssh://user@host/path and of user@host:path. It is no secret, since SSH has no tokens.
	sshUser = regexp.MustCompile(`^(ssh://[\w.-]+@[^@?#]+|[\w.-]+@[^@?#/]+:[^@?#]*)$`)
)

// Display returns a URL without what can be secret in it: user, password, query and fragment. The URL need not be valid.
func Display(raw string) string {
	scheme := schemePrefix.FindString(raw)
	if sshUser.MatchString(raw) || strings.HasPrefix(raw, "file:///") {
		return tree.Line(raw)
	}
	rest, digest := raw[len(scheme):], ""
	if scheme == "oci://" {
		digest = digestSuffix.FindString(rest)
		rest = strings.TrimSuffix(rest, digest)
	}
	// A password with an unescaped character hides where the host starts, so all that comes before the last @ goes.
	start, end := strings.LastIndex(rest, "@")+1, strings.IndexAny(rest+"?", "?#")
	if end < start {
		// The @ is in a query, or the ? is in a password. Either side of it may be the secret.
		return scheme + "…"
	}
	return tree.Line(scheme + rest[start:end] + digest)
}
