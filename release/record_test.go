package release_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/release"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
	standard "github.com/landfall-dev/landfall/test/env/workload"
)

func TestUnchangedObjectsCostNoRequestOfTheirOwn(t *testing.T) {
	sandboxtest.Slow(t)
	f := newFixture(t)
	input := string(standard.Manifests(100, 1, 0))
	f.apply(shop, input)
	relay := f.relay()
	result := f.apply(shop, input)
	requests := relay.Requests()
	for _, request := range requests {
		if strings.Contains(request.Path+request.Query.Encode(), "app-") {
			t.Errorf("a request for one object: %s %s", request.Method, request.Path)
		}
	}
	if len(result.Objects) != 500 || len(requests) > 40 || len(writes(relay)) > 0 {
		t.Errorf("%d objects took %d requests, with the writes %v", len(result.Objects), len(requests), writes(relay))
	}
	f.wantHistory("1 healthy")

	f.edit("cm/app-1", `{"data":{"version":"edited"}}`)
	f.edit("cm/app-2", `{"data":{"version":null}}`)
	f.remove("secret/app-3")
	f.edit("svc/app-4", `{"spec":{"selector":{"app":"other"}}}`)
	f.edit("cm/app-5", `{"metadata":{"labels":{"theirs":"stays"}}}`)
	f.edit("sa/app-6", `{"metadata":{"annotations":null}}`)
	f.kubectl("", "scale", "deploy/app-7", "--replicas=1")
	result = f.apply(shop, input)
	changed := result.Objects[:0]
	for _, object := range result.Objects {
		if object.Action != unchanged {
			changed = append(changed, object)
		}
	}
	f.wantActions(changed, actions{"configmap/app-1": configured, "configmap/app-2": configured, "secret/app-3": created,
		"service/app-4": configured, "serviceaccount/app-6": configured, "deployment/app-7": configured})
	f.wantField("cm/app-2", "1", "data", "version")
	f.wantField("cm/app-5", "map[theirs:stays]", "metadata", "labels")
}

func TestChangesWithinOneSecondAreAllApplied(t *testing.T) {
	f := newFixture(t)
	for _, value := range []string{"a", "b", "a", "b", "a"} {
		f.apply(shopFast, configMap("conf", "key: "+value))
		f.wantField("cm/conf", value, "data", "key")
	}
}

func TestJoiningAReleaseRestartsNoPod(t *testing.T) {
	f := newFixture(t)
	input := []string{configMap("conf", "a: b"), workload("Deployment", "web", 0, "a", ", envFrom: [{configMapRef: {name: conf}}]")}
	f.kubectl(f.text(input...), "apply", "-f", "-")
	before := f.field("deploy/web", "spec", "template")
	f.apply(release.Options{Name: "shop", RestartOnConfigChange: true}, input...)
	f.wantField("deploy/web", before, "spec", "template")
}

func TestARecordHoldsTwentyMegabytes(t *testing.T) {
	sandboxtest.Slow(t)
	f := newFixture(t)
	noise := rand.NewChaCha8([32]byte{1})
	var input []string
	for i := range 21 {
		block := make([]byte, 740_000)
		_, _ = noise.Read(block)
		input = append(input, configMap(fmt.Sprint("big-", i), "noise: "+base64.StdEncoding.EncodeToString(block)))
	}
	options := release.Options{Name: "shop", Policy: noWait, SkipPreflight: true, Concurrency: 4, History: 2}
	f.apply(options, input...)
	want := f.field("cm/big-20", "data", "noise")
	f.apply(options, configMap("small", ""))
	f.wantGone("cm/big-20")
	_, err := release.Rollback(t.Context(), f.cluster, 0, options)
	f.must(err)
	if f.field("cm/big-20", "data", "noise") != want {
		t.Error("the rollback did not bring the data back")
	}
	f.apply(options, configMap("small", ""))
	f.apply(options, configMap("small", "a: b"))
	if left := f.records(f.namespace); len(left) != 2 {
		t.Errorf("%d Secrets are left of two small revisions", len(left))
	}
}

func (f *fixture) records(namespace string) []*corev1.Secret {
	f.Helper()
	secrets, err := kube.List[corev1.Secret](f.Context(), f.admin, namespace, kube.Selector{Labels: "landfall.dev/record"})
	f.must(err)
	return secrets
}

func (f *fixture) recorded(namespace string) string {
	f.Helper()
	var all strings.Builder
	for _, secret := range f.records(namespace) {
		unzipper, err := gzip.NewReader(bytes.NewReader(secret.Data["record"]))
		f.must(err)
		_, err = io.Copy(&all, unzipper)
		f.must(err)
	}
	return all.String()
}

func TestASecretsValuesAreRecordedOnlyInItsOwnNamespace(t *testing.T) {
	f := newFixture(t)
	other := f.sandbox.Namespace(t)
	encoded := func(value string) string { return base64.StdEncoding.EncodeToString([]byte(value)) }
	f.sandbox.Kubectl(t, in(other, secret("db", "password: adopted-value")), "apply", "-f", "-")
	f.apply(shop, in(other, secret("db", "password: first-value")))
	f.apply(shop, in(other, secret("db", "password: second-value")))
	for _, value := range []string{"adopted-value", "first-value", "second-value"} {
		if home := f.recorded(f.namespace); strings.Contains(home, encoded(value)) || strings.Contains(home, value) {
			t.Errorf("%s is in the release's namespace", value)
		}
		f.wantText(f.recorded(other), encoded(value))
	}
	_, err := release.Rollback(t.Context(), f.cluster, 1, shop)
	f.must(err)
	f.wantText(f.sandbox.Kubectl(t, "", "get", "-n", other, "secret/db", "-o", "yaml"), encoded("first-value"))

	_, err = release.Delete(t.Context(), f.cluster, shop)
	f.must(err)
	if left := len(f.records(other)) + len(f.records(f.namespace)); left > 0 {
		t.Errorf("%d record Secrets outlive the release", left)
	}
}

func TestANewerOrDamagedRecordIsNeverOverwritten(t *testing.T) {
	for name, test := range map[string]struct {
		patch string
		want  error
	}{
		"newer":          {`{"metadata":{"annotations":{"landfall.dev/format":"3"}}}`, release.ErrRecordNewer},
		"bad data":       {`{"data":{"record":"bm90IGd6aXA="}}`, release.ErrRecordDamaged},
		"no data":        {`{"data":null}`, release.ErrRecordDamaged},
		"a missing part": {`{"metadata":{"annotations":{"landfall.dev/parts":"{\"NS\":2}"}}}`, release.ErrRecordDamaged},
		"no annotations": {`{"metadata":{"annotations":null}}`, release.ErrRecordDamaged},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.apply(shop, configMap("conf", "a: b"))
			f.edit("secret/landfall.shop.v1", f.text(test.patch))
			relay := f.relay()
			_, applyErr := f.try(shop, configMap("other", ""))
			_, deleteErr := release.Delete(t.Context(), f.cluster, shop)
			for _, err := range []error{applyErr, deleteErr} {
				if !errors.Is(err, test.want) {
					t.Fatalf("got %v, want %v", err, test.want)
				}
				f.wantText(err.Error(), "landfall.shop.v1")
			}
			if written := writes(relay); len(written) > 0 {
				t.Errorf("wrote %v", written)
			}
		})
	}
}

// The fixture is what format 1 stored. It must never be made again: every later version has to open it as it is.
func TestTheStoredRecordOfFormat1Opens(t *testing.T) {
	f := newFixture(t)
	f.restoreRecord("testdata/record-format-1.json", "record-fixture")
	f.wantHistory("1 healthy", "2 applied")

	result, err := release.Rollback(t.Context(), f.admin, 1, shopFast)
	f.must(err)
	f.wantActions(result.Objects, actions{
		"configmap/conf": created, "configmap/adopted": created, "secret/db": created, "configmap/precious": created, "job/migrate": unchanged,
	})
	f.wantField("cm/conf", "one", "data", "version")
	f.wantText(f.sandbox.Kubectl(t, "", "get", "-n", "record-fixture-other", "secret/db", "-o", "yaml"),
		base64.StdEncoding.EncodeToString([]byte("fixture-one")))
}

// restoreRecord creates a stored record in its two namespaces, and looks on from the first.
func (f *fixture) restoreRecord(file, namespace string) {
	f.Helper()
	stored, err := os.ReadFile(file)
	f.must(err)
	// Its namespaces are part of the record, so another run of this test on the same cluster must have ended.
	for _, name := range []string{namespace, namespace + "-other"} {
		f.sandbox.Kubectl(f.T, "", "delete", "--ignore-not-found", "namespace", name)
		f.removeLater("ns/" + name)
	}
	f.sandbox.Kubectl(f.T, string(stored), "create", "-f", "-")
	f.admin = f.admin.InNamespace(namespace)
}

// This fixture must never be made again either.
func TestTheStoredRecordOfFormat2Opens(t *testing.T) {
	f := newFixture(t)
	f.restoreRecord("testdata/record-format-2.json", "record-fixture-2")
	f.wantHistory("1 healthy", "2 healthy")

	result, err := release.Rollback(t.Context(), f.admin, 1, shop)
	f.must(err)
	f.wantHooks(result.Objects, "pre-rollback hook healthy")
	f.wantField("cm/late", "map[size:1000000 version:one]", "data")
	f.wantText(f.sandbox.Kubectl(t, "", "get", "-n", "record-fixture-2-other", "secret/hook", "-o", "yaml"),
		base64.StdEncoding.EncodeToString([]byte("fixture-one")))
	history, err := record.ReadHistory(t.Context(), f.admin, "record-fixture-2", "shop")
	f.must(err)
	latest := history.Latest
	got := fmt.Sprintln(history.Heads[0].Origin.Message, latest.Origin.Commit, latest.Origin.Chart.Name, string(latest.Values), latest.Notes)
	f.wantText(got, `first 0123abc fixture {"size":1000000,"version":"one"} version one is up`)
	if late := latest.Objects[1]; late.ID.Name != "late" || late.Wave != 1 {
		t.Errorf("the last object is %s, in wave %d", late.ID, late.Wave)
	}
}

func TestHistoryIsBoundedAndKeepsTheLastGoodRevision(t *testing.T) {
	f := newFixture(t)
	f.sandbox.NeedKubelet(t)
	options := release.Options{Name: "shop", History: 2}
	f.apply(options, configMap("conf", "a: one"))
	f.apply(options, configMap("conf", "a: two"))
	for range 3 {
		f.fail(options, deployment("web", 1, badImage))
	}
	f.wantHistory("2 healthy", "4 failed", "5 failed")
}

func TestARevisionThatEndsWhileItIsReadCountsAsDeployed(t *testing.T) {
	f := newFixture(t)
	f.apply(shopFast, configMap("conf", ""))
	latest := sandboxtest.Must(record.ReadHistory(t.Context(), f.admin, f.namespace, "shop"))(t).Latest
	latest.Status = record.Pending
	f.must(record.Save(t.Context(), f.admin, latest))
	f.relay().Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		// The list of the heads has been answered by the time that one Secret is asked for.
		if strings.Contains(r.URL.Path, "/secrets/") {
			latest.Status = record.Healthy
			if err := record.Save(t.Context(), f.admin, latest); err != nil {
				t.Error(err)
			}
		}
		next.ServeHTTP(w, r)
	})
	history := sandboxtest.Must(record.ReadHistory(t.Context(), f.cluster, f.namespace, "shop"))(t)
	if head, found := history.Deployed(); !found || head.Status != record.Healthy {
		t.Errorf("the latest revision is %s, and the deployed one is %+v", history.Latest.Status, head)
	}
}
