package terminal

import (
	"fmt"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/landfall-dev/landfall/manifest"
)

// PrintManifests prints objects as YAML documents, each under the name of its file. YAML escapes the control
// characters in a value, so only the comment has to be sanitized.
func PrintManifests(s *Stream, objects []manifest.Object) error {
	for _, object := range objects {
		text, err := yaml.Marshal(object.Object)
		if err != nil {
			return fmt.Errorf("write %s as YAML: %w", object.ID().Short(), err)
		}
		header := "---\n"
		if object.File != "" {
			header += "# Source: " + yamlLineBreaks.Replace(Sanitize(object.File)) + "\n"
		}
		if _, err := fmt.Fprintf(s, "%s%s", header, text); err != nil {
			return err
		}
	}
	return nil
}

// yamlLineBreaks replaces the characters that end a comment in YAML 1.1, although a terminal does not act on them.
var yamlLineBreaks = strings.NewReplacer("\u2028", " ", "\u2029", " ")
