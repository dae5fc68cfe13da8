package job

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/landfall-dev/landfall/chart"
	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/helm"
	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/source/confined"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
	"github.com/landfall-dev/landfall/test/env/agenttest"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// notInAJob are the fields of requests that a job cannot set. A field that is neither here nor carried fails the test.
var notInAJob = []string{
	"Checkpoints", "Expected", "Sync", "UnlessSuspended", "Forced", "RefuseDaemonSets", "DisableEviction", "SkipWaitForDelete",
}

// filler gives every field of a request a value of its own, so that two fields that are swapped show as well.
type filler struct {
	*testing.T
	jobType Type
	count   int64
	// chart, if it is set, takes the place of the objects.
	chart helm.Renderer
}

func (f *filler) fill(value reflect.Value) {
	f.count++
	switch target := value.Addr().Interface().(type) {
	case *op.Input:
		target.Chart = f.chart
		f.fill(reflect.ValueOf(&target.Decrypted).Elem())
		if f.chart == nil {
			f.fill(reflect.ValueOf(&target.Objects).Elem())
		}
	case *manifest.Object:
		objects, err := manifest.Parse("web.yaml", []byte("\n\n{apiVersion: v1, kind: ConfigMap, metadata: {name: web}}"))
		check(f.T, err)
		*target = objects[0]
	case *manifest.ID:
		*target = manifest.ID{Group: "apps", Kind: "Deployment", Namespace: "shop", Name: "web"}
	case *health.Rule:
		*target = health.Rule{Kind: "A.b.c", Healthy: "object.a", Progressing: "object.b", Failed: "object.c", Message: "object.d"}
	case *rollout.Check:
		*target = rollout.Check{Prometheus: "http://prometheus:9090", Query: "up", Min: new(0.0), Max: new(1.5)}
	case *time.Time:
		*target = time.Unix(1, 0)
	case *op.Duration:
		*target = op.DurationOf(time.Duration(f.count) * time.Second)
	default:
		f.fillByKind(value)
	}
}

func (f *filler) fillByKind(value reflect.Value) {
	switch value.Kind() {
	case reflect.Bool:
		value.SetBool(true)
	case reflect.String:
		value.SetString(fmt.Sprint("text-", f.count))
	case reflect.Int, reflect.Int32, reflect.Int64:
		value.SetInt(f.count)
	case reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		f.fill(value.Elem())
	case reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 1, 1))
		f.fill(value.Index(0))
	case reflect.Map:
		key, item := reflect.New(value.Type().Key()).Elem(), reflect.New(value.Type().Elem()).Elem()
		f.fill(key)
		f.fill(item)
		value.Set(reflect.MakeMap(value.Type()))
		value.SetMapIndex(key, item)
	case reflect.Struct:
		for field, inner := range value.Fields() {
			needsChart := field.Name == "ReuseValues" && f.chart == nil
			if op.Takes(string(f.jobType), field) && !needsChart && !slices.Contains(notInAJob, field.Name) {
				f.fill(inner)
			}
		}
	default:
		f.Fatalf("the filler does not know the type %s", value.Type())
	}
}

func loadChart(t *testing.T, template string, set ...string) *chart.Chart {
	return sandboxtest.Must(chart.Load(t.Context(), agenttest.WriteChart(t, template), chart.Options{Values: chart.Values{Set: set}}))(t)
}

var sameChart = cmp.Comparer(func(a, b helm.Renderer) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Metadata() == b.Metadata() && a.Digest() == b.Digest() && reflect.DeepEqual(a.Values(), b.Values())
})

func TestEveryFieldOfARequestSurvivesAsAJob(t *testing.T) {
	carried := map[string]any{}
	for _, test := range []struct {
		jobType Type
		blank   op.Request
		chart   helm.Renderer
	}{
		{Apply, op.Apply{}, nil}, {Rollback, op.Rollback{}, nil}, {Rollback, op.Undo{}, nil}, {SetImage, op.SetImage{}, nil},
		{Restart, op.Restart{}, nil}, {Scale, op.Scale{}, nil}, {Drain, op.Drain{}, nil},
		{Cordon, op.Cordon{}, nil}, {Uncordon, op.Uncordon{}, nil},
		{Apply, op.Apply{}, loadChart(t, agenttest.ConfigMap("conf", 1), "count=1000000")},
	} {
		t.Run(reflect.TypeOf(test.blank).Name(), func(t *testing.T) {
			value := reflect.New(reflect.TypeOf(test.blank)).Elem()
			(&filler{T: t, jobType: test.jobType, chart: test.chart}).fill(value)
			if test.jobType == Uncordon { // It takes either this or allReasons, and a cordon shows that the reason is carried.
				value.FieldByName("Reason").SetZero()
			}
			request := value.Interface().(op.Request)

			sent, err := SpecOf(request)
			check(t, err)
			body, err := json.Marshal(sent)
			check(t, err)
			check(t, json.Unmarshal(body, &carried))
			var received Spec
			check(t, json.Unmarshal(body, &received))
			check(t, received.check())

			// The agent asks the cluster what a target names. Here the kind is spelt in full.
			kind, name, _ := strings.Cut(received.Target, "/")
			kind, group, _ := strings.Cut(kind, ".")
			with := resolved{object: manifest.ID{Group: group, Kind: kind, Namespace: received.Namespace, Name: name}, accepted: time.Unix(1, 0)}
			with.objects, err = received.objects()
			check(t, err)
			if received.Chart != nil {
				with.chart, err = confined.NewPool(0).Open(t.Context(), "", confined.Packed(*received.Chart))
				check(t, err)
			}
			if diff := cmp.Diff(request, received.request(with), cmpopts.IgnoreUnexported(manifest.Object{}), sameChart); diff != "" {
				t.Errorf("the job %s lost part of the request:\n%s", body, diff)
			}
		})
	}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Spec]()) {
		if _, found := carried[op.JSONKey(field)]; !found && !field.Anonymous {
			t.Errorf("no request fills Spec.%s", field.Name)
		}
	}
}

// The digest of this JSON is stored with a job's idempotency key, so even the order of the keys is a stored format.
func TestTheJSONOfAJobDoesNotChange(t *testing.T) {
	const want = `{"type":"apply","namespace":"shop","dryRun":true,"timeout":"90s","manifests":[{"name":"a","line":1,"content":"b"}],` +
		`"release":"shop","target":"deploy/web","images":[{"container":"app","image":"app:2"}],"replicas":0,"revision":1,` +
		`"rollbackOnFailure":true,"wait":false,"patience":"1.5h","settle":"0","maxRestarts":0,"healthyWhen":{"A.b":"true"},` +
		`"preflight":false,"recreate":true,"adopt":true,"deleteData":true,"restartOnConfigChange":true,"revertEdits":true,` +
		`"concurrency":1,"history":1,"nodes":["a"],"reason":"updating","surge":true,"force":true,"deleteEmptyDirData":true,` +
		`"podSelector":"a","spare":"b","gracePeriod":0}`
	var spec Spec
	check(t, json.Unmarshal([]byte(want), &spec))
	if got, err := json.Marshal(spec); err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestABadJobIsRefusedByItsJSONKeys(t *testing.T) {
	const apply, undo = `"type":"apply","manifests":[{"content":""}]`, `"type":"rollback","target":"deploy/web"`
	const notForATarget = "the rollback of a target takes no recreate, adopt, restartOnConfigChange, concurrency or noHooks"
	for body, want := range map[string]string{
		apply + `,"surge":true`:                      "a job of type apply takes no surge",
		apply + `,"history":1`:                       "deleteData and history need a release",
		apply + `,"timeout":"0s"`:                    "timeout: must be more than 0 and at most 24h0m0s",
		apply + `,"timeout":"soon"`:                  `timeout: "soon" is not a duration such as 90s or 10m`,
		apply + `,"maxRestarts":-1`:                  "revision, concurrency, history, maxRestarts and gracePeriod cannot be negative",
		undo + `,"preflight":true`:                   "a job of type rollback takes no preflight",
		undo + `,"deleteData":true`:                  "deleteData and history need a release",
		undo + `,"adopt":true`:                       notForATarget,
		undo + `,"noHooks":true`:                     notForATarget,
		undo + `,"message":"why"`:                    "message needs a release",
		undo + `,"rerun":true`:                       "a job of type rollback takes no rerun",
		undo + `,"chart":{}`:                         "a job of type rollback takes no chart",
		apply + `,"chart":{}`:                        "a job of type apply needs either manifests or a chart",
		apply + `,"reuseValues":true`:                "reuseValues needs a chart",
		`"type":"apply","chart":{"archive":"AA=="}`:  "a chart needs a release",
		`"type":"apply","release":"a","chart":{}`:    "the chart has no archive",
		`"type":"drain","nodes":["a"],"wait":false`:  "a job of type drain takes no wait",
		`"type":"drain","nodes":["a"],"timeout":"0"`: "timeout: must be more than 0 and at most 24h0m0s",
		undo + `,"fingerprint":"a"`:                  "fingerprint needs a release",
		`"type":"cordon"`:                            "a job of type cordon needs nodes",
		`"type":"cordon","nodes":["a"],"force":true`: "a job of type cordon takes no force",
		`"type":"drain","allReasons":true`:           "a job of type drain takes no allReasons",
		`"type":"scale","target":"deploy/web"`:       "a job of type scale needs a target and replicas",
	} {
		var spec Spec
		check(t, json.Unmarshal([]byte("{"+body+"}"), &spec))
		if err := spec.check(); err == nil || err.Error() != invalid("%s", want).Error() {
			t.Errorf("%s: got %v, want %q", body, err, want)
		}
	}
}
