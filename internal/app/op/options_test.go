package op

import (
	"errors"
	"reflect"
	"slices"
	"testing"

	"github.com/spf13/pflag"

	"github.com/landfall-dev/landfall/drain"
	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// optionsIn returns the fields of a struct by name, with those of its embedded structs.
func optionsIn(structure reflect.Value) map[string]reflect.Value {
	options := map[string]reflect.Value{}
	for _, field := range reflect.VisibleFields(structure.Type()) {
		if !field.Anonymous {
			options[field.Name] = structure.FieldByIndex(field.Index)
		}
	}
	return options
}

// setOption gives an option a value that is not its default.
func setOption(t *testing.T, option reflect.Value) {
	values := []any{true, new(false), 7, new(7), new(int64(7)), "text", Duration("7s"), []string{"text"}, map[string]string{"A.b": "true"}}
	values = append(values, []health.Rule{{Kind: "A.b", Healthy: "true"}}, []rollout.Check{{HTTP: "http://web/"}})
	values = append(values, &plan.Sync{}, []manifest.ID{{Name: "a"}}, Percentages{10})
	for _, value := range values {
		if reflect.TypeOf(value) == option.Type() {
			option.Set(reflect.ValueOf(value))
			return
		}
	}
	if !option.CanInt() {
		t.Fatalf("add a value of type %s to setOption", option.Type())
	}
	option.SetInt(7)
}

// checkOptionsArrive sets one option at a time. Each must change the library's options, and in a way of its own.
func checkOptionsArrive[Request, Library any](t *testing.T, convert func(Request) (Library, error), notOptions ...string) {
	var blank Request
	defaults, err := convert(blank)
	if err != nil {
		t.Fatal(err)
	}
	seen := map[string]Library{"the defaults": defaults}
	for name := range optionsIn(reflect.ValueOf(&blank).Elem()) {
		if slices.Contains(notOptions, name) {
			continue
		}
		var request Request
		setOption(t, optionsIn(reflect.ValueOf(&request).Elem())[name])
		got, err := convert(request)
		if err != nil {
			t.Errorf("%T.%s: %v", request, name, err)
		}
		for other, theirs := range seen {
			if reflect.DeepEqual(got, theirs) {
				t.Errorf("%T.%s does not reach the library: it gives the same options as %s", request, name, other)
			}
		}
		seen[name] = got
	}
}

func TestEveryOptionReachesTheLibrary(t *testing.T) {
	checkOptionsArrive(t, func(r Apply) (plan.Options, error) { return r.engineOptions(nil) }, "Objects", "Chart", "Decrypted", "Checkpoints")
	// A delete has no canary, and an edit's is run by the engine, ahead of the library's call.
	checkOptionsArrive(t, func(r Delete) (plan.Options, error) { return r.forEngine(nil) }, "Canary")
	checkOptionsArrive(t, func(e Edit) (rollout.Options, error) { return e.library(nil) }, "Object", "Checkpoints", "Canary")
	checkOptionsArrive(t, func(r Drain) (drain.Options, error) { return r.library(nil) }, "Nodes")
}

func TestEveryOptionOfTheLibraryCanBeSet(t *testing.T) {
	var request Apply
	for name, option := range optionsIn(reflect.ValueOf(&request).Elem()) {
		if name != "Objects" && name != "Chart" && name != "Checkpoints" {
			setOption(t, option)
		}
	}
	request.Checkpoints = struct{ CheckpointStore }{}
	options, err := request.engineOptions(func(rollout.Event) {})
	if err != nil {
		t.Fatal(err)
	}
	// Only a delete takes this option.
	deletion, _ := Delete{KeepObjects: true}.forEngine(nil)
	options.KeepObjects = deletion.KeepObjects
	for _, structure := range []any{options, options.Policy} {
		for field, value := range reflect.ValueOf(structure).Fields() {
			if value.IsZero() {
				t.Errorf("no option sets %T.%s", structure, field.Name)
			}
		}
	}
}

func TestEachReleaseFlagSetsItsOwnOption(t *testing.T) {
	for field := range reflect.TypeFor[ReleaseOptions]().Fields() {
		var options ReleaseOptions
		flag := options.ReleaseFlags("apply").Lookup(flagName(field))
		if flag == nil { // apply does not take it
			continue
		}
		option := func() any { return reflect.Indirect(reflect.ValueOf(options).FieldByIndex(field.Index)).Interface() }
		before := option()
		value := map[string]string{"true": "false", "false": "true"}[flag.Value.String()]
		if value == "" {
			value = map[bool]string{true: "7s", false: "7"}[flag.Value.Type() == "duration"]
		}
		if err := flag.Value.Set(value); err != nil || reflect.DeepEqual(option(), before) {
			t.Errorf("--%s=%s does not set %s: %v", flag.Name, value, field.Name, err)
		}
	}
}

func TestAnOperationGetsOnlyItsOwnFlagsAndDefaults(t *testing.T) {
	var (
		options ReleaseOptions
		names   []string
	)
	options.ReleaseFlags("rollback").VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	if !slices.Contains(names, "delete-data") || slices.Contains(names, "preflight") || options.Preflight != nil {
		t.Errorf("a rollback has the flags %q and the options %+v", names, options)
	}
}

func TestZeroMeansNoneAndEmptyMeansTheDefault(t *testing.T) {
	got, err := FollowOptions{Patience: "0s", MaxRestarts: new(0)}.Policy("")
	if err != nil || got.Patience >= 0 || got.MaxRestarts >= 0 || got.Settle != 0 || got.Timeout != 0 || got.NoWait {
		t.Errorf("got %+v, %v", got, err)
	}
	if options, err := (Drain{RunOptions: RunOptions{Timeout: "0s"}}).library(nil); err != nil || options.Timeout >= 0 {
		t.Errorf("a drain without a limit has the timeout %s, %v", options.Timeout, err)
	}
}

func TestValidateWordsARuleForJSONAndForFlags(t *testing.T) {
	follow := func(options FollowOptions) Request {
		return Scale{Edit: Edit{ChangeOptions: ChangeOptions{FollowOptions: options}}}
	}
	const negativeFlags = "--patience, --settle and --max-restarts cannot be negative"
	for _, test := range []struct {
		request     Request
		json, flags string
	}{
		{Apply{ReleaseOptions: ReleaseOptions{History: 3}}, "deleteData and history need a release", "--history needs --release NAME"},
		{Diff{ReleaseOptions: ReleaseOptions{DeleteData: true}}, "deleteData and history need a release", "--delete-data needs --release NAME"},
		{Apply{ReleaseOptions: ReleaseOptions{Message: "why"}}, "message needs a release", "--message needs --release NAME"},
		{Apply{ReleaseOptions: ReleaseOptions{Commit: "abc"}}, "commit needs a release", "--commit needs --release NAME"},
		{
			Delete{Release: "shop", KeepObjects: true, DeleteData: true},
			"keepObjects cannot go with deleteData", "--keep-objects cannot go with --delete-data",
		},
		{follow(FollowOptions{Settle: "-1s"}), `settle: "-1s" is not a duration such as 90s or 10m`, negativeFlags},
		{follow(FollowOptions{MaxRestarts: new(-1)}), ErrNegative.ForJSON, negativeFlags},
		{
			Rollback{ChangeOptions: ChangeOptions{RunOptions: RunOptions{Timeout: "0s"}}},
			"timeout: must be more than 0", "--timeout must be more than 0; to not wait at all, use --wait=false",
		},
		{Drain{RunOptions: RunOptions{Timeout: "-1s"}}, `timeout: "-1s" is not a duration such as 90s or 10m`, "--timeout cannot be negative"},
	} {
		err := test.request.Validate()
		got, _ := errors.AsType[*OptionError](err)
		if got == nil || *got != (OptionError{test.json, test.flags}) || !errors.Is(err, kube.ErrInvalid) {
			t.Errorf("%T: got %#v, want %q and %q", test.request, err, test.json, test.flags)
		}
	}
}
