package feed

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/landfall-dev/landfall/manifest"
)

// redact replaces a Secret's values, and keeps a digest of each by its path. Without the key, which is never
// stored, a digest confirms no guess; and it differs between Secrets that hold the same value.
func redact(object, key []byte) (snapshot, error) {
	var secret unstructured.Unstructured
	if err := json.Unmarshal(object, &secret.Object); err != nil {
		return snapshot{}, fmt.Errorf("read a Secret: %w", err)
	}
	redacted, err := json.Marshal(manifest.RedactObject(&secret).Object)
	if err != nil {
		return snapshot{}, fmt.Errorf("redact a Secret: %w", err)
	}
	digests := map[string]string{}
	for _, hidden := range diff(object, redacted, nil) {
		mac := hmac.New(sha256.New, key)
		mac.Write(slices.Concat([]byte(secret.GetUID()), []byte(hidden.Path), hidden.Old))
		digests[hidden.Path] = base64.RawStdEncoding.EncodeToString(mac.Sum(nil)[:16])
	}
	return snapshot{object: redacted, digests: digests}, nil
}

// compare is diff, and also names the redacted values that differ.
func compare(before, after snapshot, ignored []pattern) []FieldChange {
	changes := diff(before.object, after.object, ignored)
	visible := len(changes)
	for path, digest := range after.digests {
		if old, known := before.digests[path]; known && old != digest && !isIgnored(ignored, strings.Split(path[1:], "/")) {
			hidden := []byte(strconv.Quote(manifest.Redacted))
			changes = append(changes, FieldChange{Path: path, Old: hidden, New: hidden})
		}
	}
	if len(changes) > visible {
		slices.SortStableFunc(changes, func(a, b FieldChange) int { return strings.Compare(a.Path, b.Path) })
	}
	return changes
}
