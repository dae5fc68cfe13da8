package notify

import "github.com/landfall-dev/landfall/internal/app/yamlfile"

// Receiver is an entry of "notify:".
type Receiver struct {
	URL    yamlfile.Credential `yaml:"url"`
	Format string              `yaml:"format"`
}
