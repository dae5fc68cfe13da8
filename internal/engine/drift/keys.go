package drift

import (
	"regexp"
	"strconv"
)

// pathStep matches a quoted key, a list's item, or a plain key.
var pathStep = regexp.MustCompile(`\[("(?:[^"\\]|\\.)*")\]|\[[^\]]*\]|([\w-]+)`)

// Keys returns the keys of the maps along a [Field.Path], without the items of lists.
func Keys(path string) []string {
	var keys []string
	for _, step := range pathStep.FindAllStringSubmatch(path, -1) {
		if key, err := strconv.Unquote(step[1]); err == nil {
			keys = append(keys, key)
		} else if step[2] != "" {
			keys = append(keys, step[2])
		}
	}
	return keys
}
