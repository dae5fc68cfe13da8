package engine

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/helm"
	"github.com/landfall-dev/landfall/internal/base/filter"
	"github.com/landfall-dev/landfall/internal/engine/observe"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/session"
	"github.com/landfall-dev/landfall/internal/k8s/apierror"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/manifest"
)

// warnOfRandomSecrets names the keys of live Secrets that would get a new random value, as a chart without lookup gives them.
// A value is random if a second rendering gives yet another. That is only made if some key changes at all.
func (r *run) warnOfRandomSecrets(ctx context.Context, input chartInput) error {
	secrets := r.changingSecrets()
	changed := make([][]string, len(secrets))
	err := session.Each(ctx, r.Session, secrets, func(ctx context.Context, secret *plan.Object) error {
		live, err := observe.Get(ctx, r.Session, secret)
		if live != nil {
			changed[slices.Index(secrets, secret)] = differingKeys(secret.Get("data"), live.Get("data"))
		}
		if apierror.IsRefusal(err) {
			return nil // The plan reports what cannot be read.
		}
		return err
	})
	if err != nil || len(slices.Concat(changed...)) == 0 {
		return err
	}
	again, err := input.chart.Render(ctx, r.Cluster, input.options)
	if err != nil {
		return err
	}
	for i, secret := range secrets {
		random := filter.Keep(changed[i], func(key string) bool { return !r.rendersAgain(again, secret, key) })
		if len(random) > 0 {
			const format = "the chart draws a new random value for %s, in place of the live one; to keep that, give it in the values"
			r.Warnf(secret.ID, format, `key "`+strings.Join(random, `" and "`)+`"`)
		}
	}
	return nil
}

// changingSecrets returns the Secrets that the latest revision has not written as they are now, with those of the hooks that may run.
func (r *run) changingSecrets() (secrets []*plan.Object) {
	for i := range r.in.Bundle {
		object := &r.in.Bundle[i]
		last := r.in.History.Entry(object.ID)
		isWritten := last != nil && last.Fields != "" && bytes.Equal(last.Manifest, object.Manifest)
		if object.Is(kinds.Secret) && !isWritten {
			secrets = append(secrets, object)
		}
	}
	events := r.in.Events()
	for i := range r.in.Hooks {
		if hook := &r.in.Hooks[i]; hook.Is(kinds.Secret) && !r.in.Options.NoHooks && slices.ContainsFunc(events, hook.Hook.RunsAt) {
			secrets = append(secrets, hook)
		}
	}
	return secrets
}

// differingKeys lists the keys that both have, with different values.
func differingKeys(wanted, live gjson.Result) (keys []string) {
	current := live.Map()
	for key, value := range wanted.Map() {
		if old, exists := current[key]; exists && old.Str != strings.Join(strings.Fields(value.Str), "") {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

// rendersAgain reports whether another rendering has the Secret with the same value for a key.
func (r *run) rendersAgain(again *helm.Rendered, secret *plan.Object, key string) bool {
	return slices.ContainsFunc(again.Objects, func(object manifest.Object) bool {
		id := object.ID()
		id.Namespace = cmp.Or(id.Namespace, r.Cluster.Namespace())
		if id != secret.ID {
			return false
		}
		value, _, _ := unstructured.NestedString(object.Clean().Object, "data", key)
		return value == secret.Get("data").Map()[key].Str
	})
}
