// Package config reads the file that `landfall watch -f` and the agent take: Landfall's own, or Argo Events'.
package config

import (
	"bytes"
	_ "embed"
	"errors"
	"io"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/landfall-dev/landfall/internal/app/events/pipeline"
	"github.com/landfall-dev/landfall/internal/app/events/sink"
	"github.com/landfall-dev/landfall/internal/app/yamlfile"
	"github.com/landfall-dev/landfall/internal/base/smallfile"
	"github.com/landfall-dev/landfall/internal/k8s/listfile"
	"github.com/landfall-dev/landfall/manifest"
)

// Schema is the JSON Schema of Landfall's own file. A test checks that it has the same keys as the type file.
//
//go:embed schema.json
var Schema []byte

// file is Landfall's own format.
type file struct {
	Schema  string       `yaml:"$schema"`
	Backlog size         `yaml:"backlog"`
	Watches []watchEntry `yaml:"watches"`
	Sinks   []sinkEntry  `yaml:"sinks"`
	Syncs   []syncEntry  `yaml:"syncs"`
}

type watchEntry struct {
	Name          string    `yaml:"name"`
	Kind          string    `yaml:"kind"`
	Namespaces    []string  `yaml:"namespaces"`
	Labels        string    `yaml:"labels"`
	Fields        string    `yaml:"fields"`
	Prefix        string    `yaml:"prefix"`
	About         string    `yaml:"about"`
	On            []string  `yaml:"on"`
	AfterStart    bool      `yaml:"afterStart"`
	CreatedBy     time.Time `yaml:"createdBy"`
	Where         string    `yaml:"where"`
	Ignore        []string  `yaml:"ignore"`
	Bookkeeping   bool      `yaml:"bookkeeping"`
	RevealSecrets bool      `yaml:"revealSecrets"`
}

type sinkEntry struct {
	Name        string                         `yaml:"name"`
	URL         yamlfile.Credential            `yaml:"url"`
	Watches     []string                       `yaml:"watches"`
	Jobs        bool                           `yaml:"jobs"`
	Format      string                         `yaml:"format"`
	Parallel    int                            `yaml:"parallel"`
	Timeout     time.Duration                  `yaml:"timeout"`
	Secret      yamlfile.Credential            `yaml:"secret"`
	Headers     map[string]yamlfile.Credential `yaml:"headers"`
	Token       yamlfile.Credential            `yaml:"token"`
	Username    yamlfile.Credential            `yaml:"username"`
	Password    yamlfile.Credential            `yaml:"password"`
	Credentials string                         `yaml:"credentials"`
	SASL        string                         `yaml:"sasl"`
	TLS         *sink.TLS                      `yaml:"tls"`
}

// Config is what a file asks for, checked and ready for pipeline.Options. Close it.
type Config struct {
	Watches []pipeline.Watch
	Targets []pipeline.Target
	// Backlog is for journal.Options, and zero if the file does not say.
	Backlog int64
	// Argo is set if the file holds EventSources, whose events are in Argo's format by default.
	Argo bool
	// Warnings name the parts of the file that are ignored.
	Warnings manifest.Errors

	path  string
	syncs []listedSync
}

// reader builds a Config from a file.
type reader struct {
	yamlfile.Reader
	stdout sink.Sink
	config *Config
}

// Load reads a file. Input errors are returned as manifest.Errors. A sink with the URL "stdout" is given stdout.
func Load(path string, stdout sink.Sink) (*Config, error) {
	data, err := smallfile.Read(path)
	if err != nil {
		return nil, manifest.Errors{{File: path, Message: errors.Unwrap(err).Error()}}
	}
	return Parse(path, data, stdout)
}

// Parse is Load for a file that has been read. The paths in it are relative to the folder of path.
func Parse(path string, data []byte, stdout sink.Sink) (*Config, error) {
	r := &reader{Reader: yamlfile.Reader{Path: path}, stdout: stdout, config: &Config{path: path}}
	var own []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			failure := listfile.SyntaxError(path, err)
			if advice := listfile.PastingAdvice(string(data)); advice != "" {
				failure.Message += "; " + advice
			}
			return nil, manifest.Errors{failure}
		}
		switch root := document.Content[0]; {
		case !r.Admit(root):
			return nil, r.Errors
		case root.Tag == "!!null":
		case yamlfile.Child(root, "apiVersion") != nil && yamlfile.Child(root, "kind") != nil:
			r.readManifest(root)
		default:
			own = append(own, root)
		}
	}
	// Landfall's own documents are read last, because their sinks may name the watches of an EventSource.
	for _, root := range own {
		r.readOwn(root)
	}
	if len(r.Errors) > 0 {
		r.config.Close()
		return nil, r.Errors
	}
	return r.config, nil
}

// Close ends the connections of the sinks.
func (c *Config) Close() {
	for _, target := range c.Targets {
		if remote, ok := target.Sink.(*sink.Remote); ok {
			remote.Close()
		}
	}
}
