package chartfiles

import (
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"helm.sh/helm/v4/pkg/strvals"
)

// IsPath reports whether a chart's reference can only be a path. Any other may be REPO/NAME, if no file has that name.
func IsPath(reference string) bool {
	return filepath.IsAbs(reference) || strings.HasPrefix(reference, ".") || strings.HasSuffix(reference, ".tgz")
}

// OfSetFile returns the paths in an argument of --set-file. It stops at a mistake, which loading the chart reports.
func OfSetFile(argument string) (paths []string) {
	_ = strvals.ParseIntoFile(argument, map[string]any{}, func(path []rune) (any, error) {
		paths = append(paths, string(path))
		return "", nil
	})
	return paths
}

// WithoutMark returns text that has a byte order mark as plain UTF-8, and any other as it is.
func WithoutMark(text []byte) []byte {
	if len(text) == 0 || text[0] < 0xef {
		return text
	}
	plain, _, err := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), text)
	if err != nil {
		return text
	}
	return plain
}
