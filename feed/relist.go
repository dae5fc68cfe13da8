package feed

import (
	"context"
	"strings"
)

// Relist makes each watch in a store start its next [Resume] with a list, and report how the cluster differs from the
// stored states as inferred changes. Call it after the store has lost commits and kept later ones, while no watch
// uses it.
func Relist(ctx context.Context, store Store) error {
	values, err := store.Load(ctx, "")
	if err != nil {
		return err
	}
	writes := map[string][]byte{}
	for key, value := range values {
		if _, rest, _ := strings.Cut(key, "/"); !strings.HasPrefix(rest, "position/") {
			continue
		}
		var p position
		if err := decodeJSON(value, &p); err != nil {
			return err
		}
		p.Version = ""
		writes[key] = encodeJSON(p)
	}
	return store.Commit(ctx, nil, writes)
}
