package graph

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/landfall-dev/landfall/internal/engine/conceal"
	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/k8s/helmvalues"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// recordedSecrets holds the secrets of the revisions that were loaded to be shown.
type recordedSecrets struct{ own, decrypted manifest.Redactor }

func (s *recordedSecrets) add(inv *inventory) {
	inv.conceal(&s.own)
	s.decrypted.Add(helmvalues.Decrypted(inv.decrypted))
}

func (s *recordedSecrets) concealer() conceal.Concealer {
	return conceal.Concealer{Own: []*manifest.Redactor{&s.own}, Decrypted: []*manifest.Redactor{&s.decrypted}}
}

func (inv *inventory) conceal(redactor *manifest.Redactor) {
	for _, m := range slices.Concat(inv.members, inv.hookObjects, inv.unserved) {
		redactor.Add(m.content)
	}
	redactor.Add(helmvalues.Decrypted(inv.decrypted))
	if inv.concealValues != nil {
		inv.concealValues(redactor)
	}
}

func (r *reporter) secretsOf(inv *inventory) *recordedSecrets {
	if r.recorded == nil {
		r.recorded = &recordedSecrets{}
		r.recorded.add(inv)
	}
	return r.recorded
}

func (r *reporter) secretsIn(namespace string) *conceal.Secrets {
	if r.secrets == nil {
		r.secrets = map[string]*conceal.Secrets{}
	}
	if r.secrets[namespace] == nil {
		r.secrets[namespace] = conceal.NewSecrets(namespace)
	}
	return r.secrets[namespace]
}

// concealer hides all that the reporter has learnt so far.
func (r *reporter) concealer(d *drawing) conceal.Concealer {
	hide := r.secretsOf(d.inventory).concealer()
	for _, secrets := range r.secrets {
		hide = hide.With(secrets.Nearby())
		for _, release := range d.releases(FromManifest) {
			hide = hide.With(secrets.OfRelease(release))
		}
		for _, n := range d.nodes {
			// The release's own Secrets are among its values already.
			if n.ID.GroupKind() == kinds.Secret && (n.Origin != FromManifest || d.inventory.Release == "") {
				hide = hide.With(secrets.OfSecret(n.Namespace, n.Name))
			}
		}
	}
	return hide
}

// releases returns the graph's own release, and those whose marks the objects of some origins bear.
func (d *drawing) releases(origins ...Origin) []ownership.Owner {
	var releases []ownership.Owner
	add := func(namespace, name string) {
		release := ownership.Owner{Namespace: namespace, Name: name}
		// Anybody can write a mark, and it must not become part of a selector unchecked.
		isValid := name != "" && len(validation.IsValidLabelValue(name)) == 0 && len(validation.IsDNS1123Label(namespace)) == 0
		if isValid && !slices.Contains(releases, release) {
			releases = append(releases, release)
		}
	}
	add(d.inventory.Namespace, d.inventory.Release)
	for _, n := range d.nodes {
		if n.object != nil && slices.Contains(origins, n.Origin) {
			owner := ownership.Of(n.object)
			add(owner.Namespace, owner.Name)
		}
	}
	return releases
}

// learnRevisions reads the kept revisions of the releases that the graph's objects come from. An object without a mark,
// such as a pod, may come from any release in its namespace.
func (r *reporter) learnRevisions(ctx context.Context, d *drawing) error {
	releases := d.releases(FromManifest, Referenced)
	if len(d.releases(FromManifest)) == 0 && len(d.nodes) > 0 && d.nodes[0].Namespace != "" {
		releases = append(releases, ownership.Owner{Namespace: d.nodes[0].Namespace})
	}
	for _, release := range releases {
		if err := r.secretsIn(release.Namespace).ReadRecords(ctx, r.cluster, release.Name); err != nil {
			return err
		}
	}
	return nil
}

// learnForDrift reads the secrets that drifted values may hold. It does so again only when the drift has changed.
func (r *reporter) learnForDrift(ctx context.Context, d *drawing) error {
	if slices.EqualFunc(d.drift, r.lastDrift, driftedField.equal) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, evidenceLimit)
	defer cancel()
	var namespaces []string
	for _, field := range d.drift {
		if field.wanted != nil || field.live != nil {
			namespaces = append(namespaces, field.Object.Namespace)
		}
	}
	slices.Sort(namespaces)
	for _, namespace := range slices.Compact(namespaces) {
		if namespace == "" {
			continue
		}
		// Whoever may not list the Secrets sees a copy of a value as kubectl would show it.
		if err := r.secretsIn(namespace).ReadLive(ctx, r.cluster); err != nil && !errors.Is(err, kube.ErrForbidden) {
			return err
		}
	}
	if len(namespaces) > 0 {
		if err := r.learnRevisions(ctx, d); err != nil {
			return err
		}
	}
	r.lastDrift = d.drift
	return nil
}
