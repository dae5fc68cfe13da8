package engine

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/landfall-dev/landfall/internal/base/filter"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/k8s/helmvalues"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/manifest"
)

// WithDecrypted is an operation whose input had values that were encrypted. The run conceals them wherever they stand, and
// its revision keeps them, so that whoever reads the record later does too.
func WithDecrypted(values []string, operation Operation) Operation {
	if len(values) == 0 {
		return operation
	}
	return func(ctx context.Context, r *run) (plan.Plan, error) {
		r.Conceal(helmvalues.Decrypted(values))
		p, err := operation(ctx, r)
		if err != nil {
			return p, err
		}
		// A Secret's values are concealed anyway, and the record must keep them only in that Secret's namespace.
		held := valuesOfSecrets(slices.Concat(r.in.Bundle, r.in.Hooks))
		p.Content.Details.Decrypted = slices.DeleteFunc(slices.Clone(values), func(value string) bool {
			return held[value] || held[strings.Join(strings.Fields(value), "")]
		})
		return p, nil
	}
}

// valuesOfSecrets has each both plain and in base64.
func valuesOfSecrets(objects []plan.Object) map[string]bool {
	held := map[string]bool{}
	for _, object := range objects {
		if !object.Is(kinds.Secret) {
			continue
		}
		secret, err := plan.Decode(object.Manifest)
		if err != nil {
			continue
		}
		data, _ := secret.Object["data"].(map[string]any)
		for _, value := range data {
			encoded, _ := value.(string)
			plain, _ := base64.StdEncoding.DecodeString(encoded)
			held[strings.Join(strings.Fields(encoded), "")], held[string(plain)] = true, true
		}
	}
	return held
}

// keepDecrypted completes what the revision must know to conceal decrypted values, and keeps them out of its head.
func (r *run) keepDecrypted(content *plan.Content) {
	details := &content.Details
	details.Superseded = nil
	if latest := r.in.History.Latest; latest != nil {
		earlier := latest.Decrypted
		// After a revision that did not get through, the cluster may still hold those of the one before.
		if !latest.Status.Good() {
			earlier = latest.Concealed()
		}
		if r.in.Options.ReuseValues {
			reused := stillAmong(details.Values, latest.Concealed())
			details.Decrypted = slices.Compact(slices.Sorted(slices.Values(slices.Concat(details.Decrypted, reused))))
		}
		details.Superseded = slices.DeleteFunc(slices.Clone(earlier), func(value string) bool {
			_, isCurrent := slices.BinarySearch(details.Decrypted, value)
			return isCurrent
		})
	}
	if len(details.Decrypted) == 0 {
		return
	}
	var redactor manifest.Redactor
	redactor.Add(helmvalues.Decrypted(details.Decrypted))
	for i, image := range content.Origin.Images {
		content.Origin.Images[i] = redactor.Text(image)
	}
}

// stillAmong returns the decrypted values that a chart's encoded values hold. It keeps every number, since those have
// several forms.
func stillAmong(encoded []byte, decrypted []string) []string {
	return filter.Keep(decrypted, func(value string) bool {
		quoted, _ := json.Marshal(value) // A string always encodes.
		_, notANumber := strconv.ParseFloat(value, 64)
		return notANumber == nil || bytes.Contains(encoded, quoted[1:len(quoted)-1])
	})
}
