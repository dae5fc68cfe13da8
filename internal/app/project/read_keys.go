package project

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/rollout"
)

// draft is a release whose keys are being set. Keys that share a field of [Release] are kept apart until all are known,
// so that an environment's key replaces only its namesake.
type draft struct {
	Release
	check []rollout.Check
	// setStrings and setLists are what the map form of "set" cannot say in the syntax of --set.
	setStrings, setLists []string
}

// A setter gives a draft the value of one key. The value is read once, however many environments there are.
type setter func(*draft)

// A keyReader checks the value of one of a release's keys.
type keyReader func(r *reader, node *yaml.Node, key string) setter

// perRun are apply's options that describe one run, and not a release. Each has the advice for someone who writes it.
var perRun = map[string]string{
	"dryRun": "use 'landfall deploy --dry-run'",
	"rerun":  "use 'landfall apply --force'",
	"force":  "use 'landfall apply --force'",
	"commit": "the commit is that of the checkout",
}

// releaseKeys has a reader for each key of a release. An option of apply is a key by being a field of op's options,
// under its JSON name. Only the keys with a syntax of their own are named here.
var releaseKeys = sync.OnceValue(func() map[string]keyReader {
	keys := map[string]keyReader{
		"namespace": (*reader).readNamespace, "needs": (*reader).readNeeds, "repair": (*reader).readRepair,
		"files": (*reader).readFiles, "kustomize": (*reader).readKustomize, "values": (*reader).readValues,
		"set": (*reader).readSet, "setString": (*reader).readSetString, "setJson": (*reader).readSetJSON,
		"setFile": (*reader).readSetFile, "setLiteral": (*reader).readSetLiteral,
		"check": (*reader).readCheck, "checks": (*reader).readChecks, "canary": (*reader).readCanary,
		"healthyWhen": (*reader).readHealthyWhen, "healthRules": (*reader).readHealthRules,
	}
	add := func(field reflect.StructField, index []int) {
		key := op.JSONKey(field)
		if key != "" && key != "-" && keys[key] == nil && perRun[key] == "" && op.Takes("apply", field) {
			keys[key] = plainKey(field.Type, index)
		}
	}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Release]()) {
		add(field, field.Index)
	}
	input, _ := reflect.TypeFor[Release]().FieldByName("Input")
	for field := range input.Type.Fields() {
		add(field, slices.Concat(input.Index, field.Index))
	}
	return keys
})

var releaseKeyNames = sync.OnceValue(func() []string { return slices.Sorted(maps.Keys(releaseKeys())) })

// plainKey returns the reader of a field of Release, which its type decides.
func plainKey(t reflect.Type, index []int) keyReader {
	return func(r *reader, node *yaml.Node, key string) setter {
		value := reflect.New(t).Elem()
		r.readPlain(node, key, value)
		return func(d *draft) { reflect.ValueOf(&d.Release).Elem().FieldByIndex(index).Set(value) }
	}
}

func (r *reader) readPlain(node *yaml.Node, key string, value reflect.Value) {
	if value.Kind() == reflect.Pointer {
		value.Set(reflect.New(value.Type().Elem()))
		value = value.Elem()
	}
	switch target := value.Addr().Interface().(type) {
	case *bool:
		*target = r.boolean(node, key)
	case *int:
		*target = r.count(node, key)
	case *string:
		*target = r.text(node, key)
	case *[]string:
		*target = r.texts(node, key)
	case *op.Duration:
		if duration, ok := r.duration(node, key); ok {
			*target = op.DurationOf(duration)
		}
	default:
		r.Decode(node, target, key)
	}
}

func (r *reader) readNamespace(node *yaml.Node, key string) setter {
	name := r.text(node, key)
	if name != "" && len(validation.IsDNS1123Label(name)) > 0 {
		r.fail(node, "%s: %q cannot name a namespace: use at most 63 lower-case letters, digits and '-'", key, name)
	}
	return func(d *draft) { d.Namespace = name }
}

func (r *reader) readNeeds(node *yaml.Node, key string) setter {
	names := slices.Compact(slices.Sorted(slices.Values(r.texts(node, key))))
	return func(d *draft) { d.Needs = names }
}

func (r *reader) readRepair(node *yaml.Node, key string) setter {
	repair := r.boolean(node, key)
	return func(d *draft) { d.Repair = repair }
}

// readCanary reads a list of percentages, or the text of the flag.
func (r *reader) readCanary(node *yaml.Node, key string) setter {
	var steps op.Percentages
	for _, item := range items(node) {
		if text := r.text(item, key); text != "" {
			if err := steps.Set(text); err != nil {
				r.fail(item, "%s: %q is not a step; write whole percentages, as in [10, 50]", key, text)
			}
		}
	}
	return func(d *draft) { d.Canary = steps }
}

// readValues adds to the values that the draft has, since an environment's come after the release's own.
func (r *reader) readValues(node *yaml.Node, key string) setter {
	const mostFiles = 100
	var paths []string
	for _, item := range items(node) {
		if item.Kind == yaml.MappingNode {
			r.fail(item, `%s names files; to give values here, write them under "set"`, key)
			continue
		}
		path := r.text(item, key)
		r.checkPathOrURL(item, key, path, fileShape)
		paths = append(paths, path)
	}
	if len(paths) > mostFiles {
		r.fail(node, "%s names more than the limit of %d files", key, mostFiles)
		paths = nil
	}
	return func(d *draft) { d.Input.Values = slices.Concat(d.Input.Values, paths) }
}

// otherNames are what other tools, or the flags, call a key.
var otherNames = map[string]string{
	"filename": "files", "file": "files", "path": "files", "manifests": "files", "kustomization": "kustomize",
	"dependsOn": "needs", "secrets": "values", "valueFiles": "values", "valuesFiles": "values",
	"atomic": "rollbackOnFailure", "selfHeal": "repair", "targetNamespace": "namespace", "historyMax": "history",
}

func (r *reader) failUnknownKey(key *yaml.Node, release string) {
	advice := r.suggest(strings.NewReplacer("-", "", "_", "").Replace(key.Value), releaseKeyNames())
	switch {
	case perRun[key.Value] != "":
		advice = "; " + perRun[key.Value]
	case otherNames[key.Value] != "":
		advice = r.suggest(otherNames[key.Value], releaseKeyNames())
	case advice == "":
		advice = "; a release's keys are the flags of 'landfall apply' in camel case, and files, needs and repair"
	}
	r.fail(key, "unknown key %q in release %s%s", key.Value, release, advice)
}
