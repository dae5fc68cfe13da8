package sops

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

var (
	dotenvValue = regexp.MustCompile(`(?m)^[^\s=#:"]+=ENC\[AES256_GCM,data:`)
	// A list in the metadata is flattened, as in sops_age__list_0__map_recipient.
	dotenvMetadata = regexp.MustCompile(`^sops_([a-z_]+?)(?:__list_(\d+)__map_(.+))?$`)
)

func parseDotenv(text string) (*file, error) {
	d := &document{root: &yaml.Node{Kind: yaml.MappingNode}, metadata: &yaml.Node{Kind: yaml.MappingNode}}
	lists, items := map[string]*yaml.Node{}, map[[2]string]*yaml.Node{}
	for i, line := range strings.Split(text, "\n") {
		if line == "" || line[0] == '#' {
			continue
		}
		key, written, isSetting := strings.Cut(line, "=")
		if !isSetting {
			return nil, errorAt(i+1, "it is encrypted with SOPS, and this line is not KEY=VALUE")
		}
		value := stringNode(strings.ReplaceAll(written, `\n`, "\n"), i+1)
		switch parts := dotenvMetadata.FindStringSubmatch(key); {
		case parts == nil:
			add(d.root, key, value)
		case parts[2] == "":
			add(d.metadata, parts[1], value)
		default:
			name, item := parts[1], [2]string{parts[1], parts[2]}
			if lists[name] == nil {
				lists[name] = &yaml.Node{Kind: yaml.SequenceNode}
				add(d.metadata, name, lists[name])
			}
			if items[item] == nil {
				items[item] = &yaml.Node{Kind: yaml.MappingNode}
				lists[name].Content = append(lists[name].Content, items[item])
			}
			add(items[item], parts[3], value)
		}
	}
	if field(d.metadata, "mac") == nil {
		return nil, errorAt(1+strings.Count(text[:dotenvValue.FindStringIndex(text)[0]], "\n"), "%s", withoutMetadata)
	}
	return &file{format: formatDotenv, documents: []*document{d}}, nil
}

func add(mapping *yaml.Node, key string, value *yaml.Node) {
	mapping.Content = append(mapping.Content, stringNode(key, value.Line), value)
}
