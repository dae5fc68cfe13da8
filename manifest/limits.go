package manifest

import (
	"fmt"

	"github.com/landfall-dev/landfall/internal/base/valuecount"
)

// The limits hold for one call of Read or Parse. docs/input.md states them.
const (
	maxInputBytes    = 128 << 20
	maxDocumentBytes = 64 << 20
	maxObjects       = 100_000
	maxValues        = 2_000_000
	maxDepth         = 200
	maxAliasBytes    = 128 << 20

	// valueBytes is what a value counts towards maxAliasBytes on top of its text, so that empty values count too.
	valueBytes = 64
)

var (
	errInputSize    = fmt.Errorf("the input is larger than the limit of %d MiB", maxInputBytes>>20)
	errDocumentSize = fmt.Errorf("the document is larger than the limit of %d MiB", maxDocumentBytes>>20)
	errObjectCount  = fmt.Errorf("the input has more objects than the limit of %d", maxObjects)
	errValueCount   = fmt.Errorf("the document has more values than the limit of %d; split it with ---", maxValues)
	errDepth        = fmt.Errorf("the document is nested deeper than the limit of %d levels", maxDepth)
	errAliasSize    = fmt.Errorf("aliases expand to more than the limit of %d MiB", maxAliasBytes>>20)
)

// hasTooManyValues is checked before parsing, because the parser's tree can be a hundred times the size of the text.
func hasTooManyValues(text string) bool {
	return len(text) > maxValues && valuecount.YAML(text) > maxValues
}
