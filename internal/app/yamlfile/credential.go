package yamlfile

import (
	"errors"
	"os"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/landfall-dev/landfall/internal/base/smallfile"
)

// Credential is text, or says where to find it so that the file need not hold it.
type Credential struct{ Text, Env, File string }

// UnmarshalYAML reads any of the three forms. Its error quotes nothing, since the value may be a password.
func (c *Credential) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		c.Text = node.Value
		return nil
	}
	if len(node.Content) == 2 {
		if name := Child(node, "env"); name != nil {
			c.Env = name.Value
		} else if path := Child(node, "file"); path != nil {
			c.File = path.Value
		}
	}
	if *c == (Credential{}) {
		return errors.New("must be text, {env: NAME} or {file: PATH}")
	}
	return nil
}

// Resolve returns the text of the credential that is at a path below the parent.
func (r *Reader) Resolve(parent *yaml.Node, c Credential, path ...string) string {
	node := Descend(parent, path...)
	key := strings.Join(path, ".")
	switch {
	case c.Env != "":
		c.Text = strings.TrimSpace(os.Getenv(c.Env))
		if c.Text == "" {
			r.Fail(node, "%s: the environment variable %s is not set", key, c.Env)
		}
	case c.File != "":
		data, err := smallfile.Read(r.Beside(c.File))
		c.Text = strings.TrimSpace(strings.TrimPrefix(string(data), "\ufeff"))
		if err != nil {
			r.Fail(node, "%s: %v", key, err)
		} else if c.Text == "" {
			r.Fail(node, "%s: the file %s is empty", key, c.File)
		}
	}
	return c.Text
}
