package plan

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

var shop = ownership.Owner{Namespace: "ns", Name: "shop"}

const (
	conf       = "{apiVersion: v1, kind: ConfigMap, metadata: {name: conf}, data: {a: one}}"
	confTwo    = "{apiVersion: v1, kind: ConfigMap, metadata: {name: conf}, data: {a: two}}"
	extra      = "{apiVersion: v1, kind: ConfigMap, metadata: {name: extra}}"
	namespace  = "{apiVersion: v1, kind: Namespace, metadata: {name: ns}}"
	migrate    = "{apiVersion: batch/v1, kind: Job, metadata: {name: migrate}, spec: {parallelism: 1}}"
	migrateTwo = "{apiVersion: batch/v1, kind: Job, metadata: {name: migrate}, spec: {parallelism: 2}}"
	widget     = "{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}}"
	web        = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {metadata: {labels: {app: web}},
		spec: {containers: [{name: app, envFrom: [{configMapRef: {name: conf}}]}]}}}}`
	widgetCRD = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com},
		spec: {group: example.com, names: {kind: Widget}}}`
)

// world is a release and its cluster as plain values, which a test case changes before it plans.
type world struct {
	*testing.T
	in        Input
	revisions []*record.Revision
	// content holds the whole live objects. The input gets those that the planner asks for, and read lists them.
	content map[manifest.ID]*Live
	read    []string
	uids    int
}

func newWorld(t *testing.T) *world {
	in := Input{Owner: shop, History: &record.History{}, RestartMarker: "marker"}
	return &world{T: t, in: in, content: map[manifest.ID]*Live{}}
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// objects treats every kind but Widget as served.
func (w *world) objects(documents ...string) []Object {
	parsed, err := manifest.Parse("input.yaml", []byte(strings.ReplaceAll(strings.Join(documents, "\n---\n"), "\t", " ")))
	w.must(err)
	var objects []Object
	for _, source := range parsed {
		if StageOf(source.ID().GroupKind()) != StageFoundation {
			source.SetNamespace(shop.Namespace)
		}
		text, err := json.Marshal(source.Object)
		w.must(err)
		object := Object{Source: source, GVK: source.GroupVersionKind()}
		object.Entry = record.Entry{ID: source.ID(), APIVersion: source.GetAPIVersion(), Manifest: text}
		if source.GetKind() != "Widget" {
			object.Resource = &kube.Resource{GroupVersionKind: object.GVK}
		}
		objects = append(objects, object)
	}
	return objects
}

// create puts an object into the cluster. With an owner, it is as that release's apply would leave it.
func (w *world) create(object Object, owner ownership.Owner) *Live {
	w.uids++
	live := &Live{Raw: object.Manifest}
	live.UID, live.Generation = types.UID(fmt.Sprint("uid-", w.uids)), 1
	if owner.Name != "" {
		live.Annotations = map[string]string{ownership.MarkAnnotation: owner.Mark()}
		live.ManagedFields = []metav1.ManagedFieldsEntry{{
			Manager: owner.Manager(), Operation: metav1.ManagedFieldsOperationApply,
			Time: &metav1.Time{}, FieldsV1: metav1.NewFieldsV1(`{"f:spec":{}}`),
		}}
	}
	w.content[object.ID] = live
	return live
}

func (w *world) live(document string) *Live { return w.content[w.objects(document)[0].ID] }

// release adds a revision that has applied the documents, and has not pruned. Its Jobs have completed if it is good.
func (w *world) release(status record.Status, documents ...string) {
	revision := &record.Revision{Head: record.Head{Number: len(w.revisions) + 1, Status: status, Description: record.ApplyDescription}}
	for _, object := range w.objects(documents...) {
		write := Write{Object: object, Manager: shop.Manager()}
		live := w.create(object, shop)
		write.UID, write.Fields, write.Since = live.UID, write.Fingerprint(live, shop.Manager()), revision.Number
		if write.Is(kinds.Job) && status.Good() {
			write.Job = record.JobCompleted
		}
		revision.Objects = append(revision.Objects, write.Entry)
	}
	own := record.Index(revision.Objects)
	revision.Leftovers = slices.DeleteFunc(w.in.History.Latest.Entries(), func(entry record.Entry) bool { return own[entry.ID] != nil })
	w.revisions = append(w.revisions, revision)
	w.in.History = record.NewHistory(append(w.in.History.Heads, revision.Head), revision, nil)
}

func (w *world) apply(documents ...string) { w.in.Bundle = w.objects(documents...) }

// rollBack aims at the first revision, whose documents the caller repeats.
func (w *world) rollBack(checkpoint *record.Checkpoint, documents ...string) {
	w.apply(documents...)
	w.in.Target = &Target{Revision: w.revisions[0], After: 1, Checkpoint: checkpoint}
}

// plan gives the planner the metadata first, and then what it asks for, as the engine does.
func (w *world) plan() Plan {
	w.in.Live.Objects = map[manifest.ID]*Live{}
	for _, object := range w.in.Bundle {
		if live := w.content[object.ID]; live != nil {
			w.in.Live.Objects[object.ID] = &Live{ObjectMeta: live.ObjectMeta, Fingerprint: object.Fingerprint(live, shop.Manager())}
		}
	}
	for {
		p, err := Make(w.in)
		var needed NeedsContent
		if !errors.As(err, &needed) {
			w.must(err)
			return p
		}
		for _, id := range needed {
			w.in.Live.Objects[id] = w.content[id]
			w.read = append(w.read, id.Name)
		}
	}
}

// outline returns a line for each phase, step and object of a plan.
func outline(p Plan) []string {
	var lines []string
	for _, phase := range p.Phases {
		for _, step := range phase.Steps {
			lines = append(lines, outlineStep(step)...)
		}
		for _, hook := range phase.Hooks.Writes {
			lines = append(lines, fmt.Sprintf("%s hook %s", phase.Hooks.Event, hook.ID.Short()))
		}
		if phase.Gate != nil {
			lines = append(lines, withFlags(fmt.Sprintf("wait for %T%+[1]v", phase.Gate), map[string]bool{"of all": phase.JudgesAll}))
		}
	}
	if p.Prune != nil {
		lines = append(lines, outlineStep(*p.Prune)...)
	}
	for _, left := range p.Leftovers {
		lines = append(lines, "leftover "+left.ID.Name)
	}
	for _, inputError := range p.Errors {
		lines = append(lines, fmt.Sprintf("error %s %s", inputError.Object.Name, inputError.Reason))
	}
	return lines
}

func outlineStep(step Step) (lines []string) {
	switch step := step.(type) {
	case WriteObjects:
		for _, w := range step {
			lines = append(lines, outlineWrite(w))
		}
	case DeleteObjects:
		for _, deletion := range step {
			lines = append(lines, "delete "+deletion.ID.Name)
		}
	case Prune:
		lines = append(lines, withFlags("prune", map[string]bool{
			"early": step.BeforeVerdict, "foreground": step.Foreground, "own-namespace": step.OwnNamespace,
		}))
	case AwaitHooks:
		lines = append(lines, "await "+step[0].Name)
	case Disown:
		lines = append(lines, "disown")
	case Forget:
		lines = append(lines, "forget")
	}
	return lines
}

func outlineWrite(w Write) string {
	return withFlags(w.ID.Name+" "+cmp.Or(string(w.Action), "later"), map[string]bool{
		"adopted":                              w.Adopted,
		"takeover":                             w.Takeover.IsNeeded(),
		"may-recreate":                         w.MayRecreate,
		"rejected":                             w.Rejected != nil,
		"restarts":                             w.Get(restartMarkerPath).Str == "marker",
		"send-replicas":                        w.SendReplicas,
		fmt.Sprint("check-from-", w.CheckFrom): w.CheckFrom > 0,
	})
}

func withFlags(line string, flags map[string]bool) string {
	for _, name := range slices.Sorted(maps.Keys(flags)) {
		if flags[name] {
			line += " " + name
		}
	}
	return line
}
