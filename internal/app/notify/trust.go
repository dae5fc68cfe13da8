package notify

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/landfall-dev/landfall/internal/app/yamlfile"
	"github.com/landfall-dev/landfall/internal/base/smallfile"
)

// Limits are what an agent allows the repository of one sync.
type Limits struct {
	// Variables are the only ones of the agent's environment that the repository may use.
	Variables []string
}

// tokenVariables hold a commit status's token, if the receiver names none.
var tokenVariables = map[string]string{gitHub: "GITHUB_TOKEN", gitLab: "GITLAB_TOKEN"}

// admit refuses a repository's receiver that could send anything of this process's anywhere. A variable may say where a
// message goes, but is never a part of one. The exception is a forge's own token, which goes to the forge that the
// process would choose by itself. It returns the receiver with its default token.
func (o Options) admit(r Receiver) (Receiver, error) {
	if r.IsStatus() && r.Token == none {
		r.Token.Env = tokenVariables[r.Format]
	}
	isPlainStatus := r.IsStatus() && r == Receiver{Format: r.Format, Token: yamlfile.Credential{Env: tokenVariables[r.Format]}}
	switch {
	case !o.Untrusted:
	case r.URL.File != "" || r.Token.File != "" || r.Secret.File != "":
		return r, errors.New("a synced repository cannot use {file: PATH}")
	case r.IsStatus() && r.Token.Env != "" && !isPlainStatus:
		return r, fmt.Errorf("a synced repository gets %s only for an entry with no other key than format", tokenVariables[r.Format])
	case (r.Token.Env != "" || r.Secret.Env != "") && !isPlainStatus:
		return r, errors.New("a synced repository cannot take a token or a secret from the environment")
	case o.Limits == nil:
	case r.URL.Env == "" && !isPlainStatus:
		return r, errors.New("in the agent, a repository's url must be {env: NAME}, with a name from the sync's notifyVariables")
	default:
		for _, name := range []string{r.URL.Env, r.Token.Env} {
			if name != "" && !slices.Contains(o.Limits.Variables, name) {
				return r, fmt.Errorf("the variable %s is not among the sync's notifyVariables", name)
			}
		}
	}
	return r, nil
}

// resolve returns the receiver with text in place of its variables and files.
func (o Options) resolve(r Receiver) (Receiver, error) {
	for _, c := range []*yamlfile.Credential{&r.URL, &r.Token, &r.Secret} {
		text := c.Text
		switch {
		case c.Env != "":
			text = strings.TrimSpace(os.Getenv(c.Env))
			if text == "" {
				return r, fmt.Errorf("the environment variable %s is not set", c.Env)
			}
		case c.File != "":
			path := c.File
			if !filepath.IsAbs(path) {
				path = filepath.Join(o.Dir, path)
			}
			data, err := smallfile.Read(path)
			if err != nil {
				return r, err
			}
			text = strings.TrimSpace(strings.TrimPrefix(string(data), "\ufeff"))
			if text == "" {
				return r, fmt.Errorf("the file %s is empty", c.File)
			}
		}
		*c = yamlfile.Credential{Text: text}
	}
	r = r.withFormat()
	return r, r.Validate()
}
