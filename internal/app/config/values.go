package config

import (
	"errors"
	"os"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/landfall-dev/landfall/internal/base/smallfile"
)

// size is a number of bytes, written as in Kubernetes.
type size int64

// UnmarshalYAML reads 512Mi and the like.
func (s *size) UnmarshalYAML(node *yaml.Node) error {
	bytes, err := ParseSize(node.Value)
	*s = size(bytes)
	return err
}

// ParseSize reads the bound of a backlog.
func ParseSize(text string) (int64, error) {
	quantity, err := resource.ParseQuantity(text)
	if err != nil || quantity.CmpInt64(1<<20) < 0 || quantity.CmpInt64(1<<50) > 0 {
		return 0, errors.New("must be a size of 1Mi or more, such as 512Mi or 10Gi")
	}
	return quantity.Value(), nil
}

// credential is text, or says where to find it so that the file need not hold it.
type credential struct{ text, env, file string }

// UnmarshalYAML reads any of the three forms. Its error quotes nothing, since the value may be a password.
func (c *credential) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		c.text = node.Value
		return nil
	}
	if len(node.Content) == 2 {
		if name := child(node, "env"); name != nil {
			c.env = name.Value
		} else if path := child(node, "file"); path != nil {
			c.file = path.Value
		}
	}
	if *c == (credential{}) {
		return errors.New("must be text, {env: NAME} or {file: PATH}")
	}
	return nil
}

func (r *reader) resolve(parent *yaml.Node, c credential, path ...string) string {
	node := descend(parent, path...)
	key := strings.Join(path, ".")
	switch {
	case c.env != "":
		c.text = strings.TrimSpace(os.Getenv(c.env))
		if c.text == "" {
			r.fail(node, "%s: the environment variable %s is not set", key, c.env)
		}
	case c.file != "":
		data, err := smallfile.Read(r.beside(c.file))
		c.text = strings.TrimSpace(strings.TrimPrefix(string(data), "\ufeff"))
		if err != nil {
			r.fail(node, "%s: %v", key, err)
		} else if c.text == "" {
			r.fail(node, "%s: the file %s is empty", key, c.file)
		}
	}
	return c.text
}
