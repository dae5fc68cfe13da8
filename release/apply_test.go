package release_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/release"
	"github.com/landfall-dev/landfall/rollout"
)

func TestApplyReportsWhatItDid(t *testing.T) {
	for _, skip := range []bool{false, true} {
		t.Run(fmt.Sprint("skip preflight ", skip), func(t *testing.T) {
			f := newFixture(t)
			options := release.Options{SkipPreflight: skip}
			web, account := deployment("web", 0, "lab/app:v1"), "{apiVersion: v1, kind: ServiceAccount, metadata: {name: bare}}"
			f.wantActions(f.apply(options, web, account, configMap("conf", "a: one")).Objects,
				actions{"deployment/web": created, "serviceaccount/bare": created, "configmap/conf": created})
			f.wantActions(f.apply(options, web, account, configMap("conf", "a: two")).Objects,
				actions{"deployment/web": unchanged, "serviceaccount/bare": unchanged, "configmap/conf": configured})
			f.wantField("cm/conf", "two", "data", "a")
		})
	}
}

func TestOneRunTakesANamespaceACRDAndAllThatNeedsThem(t *testing.T) {
	f := newFixture(t)
	f.removeLater(widgetCRDName)
	f.removeLater("ns/NS-new")
	input := []string{
		in("NS-new", widget("v1", "size: 1")),
		in("NS-new", `{apiVersion: v1, kind: Pod, metadata: {name: own}, `+
			`spec: {serviceAccountName: app, nodeSelector: {zone: none}, containers: [{name: a, image: a}]}}`),
		in("NS-new", `{apiVersion: v1, kind: Pod, metadata: {name: default}, `+
			`spec: {nodeSelector: {zone: none}, containers: [{name: a, image: a}]}}`),
		in("NS-new", "{apiVersion: v1, kind: ServiceAccount, metadata: {name: app}}"),
		widgetCRD(""), namespace("NS-new"),
	}
	for _, want := range []rollout.Action{created, unchanged} {
		for _, object := range f.apply(release.Options{Policy: noWait}, input...).Objects {
			if object.Action != want {
				t.Errorf("%s: %s, want %s", object.ID, object.Action, want)
			}
		}
	}
}

func TestAResourceMayUseAFieldThatTheSameRunAddsToItsCRD(t *testing.T) {
	f := newFixture(t)
	f.removeLater(widgetCRDName)
	f.apply(plain, widgetCRD(""), widget("v1", "size: 1"))
	f.apply(plain, widgetCRD(", colour: {type: string}"), widget("v1", "size: 1, colour: red"))
	f.wantField(widgetName, "red", "spec", "colour")
}

func TestBadInputIsListedWholeAndWritesNothing(t *testing.T) {
	f := newFixture(t)
	f.removeLater(widgetCRDName)
	f.apply(plain, widgetCRD(""), widget("v1", "size: 1"))
	relay, good := f.relay(), configMap("good", "a: b")
	for name, test := range map[string]struct{ input, want []string }{
		"offline": {
			[]string{strings.Replace(deployment("web", 1, "a"), "replicas", "replcas", 1),
				"{apiVersion: apps/v1, kind: Deploymnet, metadata: {name: typo}}",
				"{apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {name: old}}", configMap("number", "port: 80")},
			[]string{"input.yaml:7: Deployment web", "replcas", "Deploymnet", "policy/v1", "must be a string"},
		},
		"the server's": {
			[]string{deployment("web", -1, "a"), configMap("Upper_Case", "a: b"), widget("v1", "sise: 1"), in("NS-absent", configMap("lost", ""))},
			[]string{
				"input.yaml:7: Deployment web: spec.replicas", "ConfigMap Upper_Case: metadata.name", "Widget w: spec.sise", "-absent\" not found",
			},
		},
		"a custom kind misspelt": {
			[]string{deployment("web", 0, "a"), strings.Replace(widget("v1", ""), "Widget", "Wdiget", 1)},
			[]string{`did you mean "Widget"`},
		},
		"the same object twice": {[]string{in("NS", good)}, []string{"input.yaml:3", "input.yaml:1"}},
	} {
		for _, options := range []release.Options{plain, shop} {
			f.refuse(options, test.want, append([]string{good}, test.input...)...)
			if written := writes(relay); len(written) > 0 {
				t.Errorf("%s: wrote %v", name, written)
			}
		}
	}
}

func TestAKindThatIsAboutToBeRegisteredIsWaitedFor(t *testing.T) {
	for name, beside := range map[string]string{
		"by an operator in the input": deployment("operator", 0, "a"), "from outside": configMap("conf", ""),
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.removeLater(widgetCRDName)
			waiting, served := make(chan struct{}, 1), make(chan struct{})
			options := release.Options{Name: "shop", Progress: func(event rollout.Event) {
				if strings.Contains(event.Message, "to serve Widget") {
					waiting <- struct{}{}
					select { // or a slow cluster would outlast the wait
					case <-served:
					case <-t.Context().Done():
					}
				}
			}}
			var applying sync.WaitGroup
			applying.Go(func() {
				if _, err := f.try(options, beside, widget("v1", "size: 3")); err != nil {
					t.Error(err)
				}
				close(waiting)
			})
			<-waiting
			if written := f.find("deploy/operator") != nil || f.find("cm/conf") != nil; written != strings.Contains(name, "operator") {
				t.Errorf("written before the kind was known: %v", written)
			}
			f.kubectl(strings.Replace(widgetCRD(""), "Namespaced", "Cluster", 1), "create", "-f", "-")
			f.eventually("the kind to be served", func() bool {
				_, err := f.admin.ResourceNamed(t.Context(), f.text("widgets.NS.example.com"))
				return err == nil
			})
			close(served)
			applying.Wait()
			f.wantField(widgetName, "3", "spec", "size")
			f.apply(shop, beside)
			f.wantGone(widgetName)
		})
	}
}

func TestAKindThatNeverComesIsNamed(t *testing.T) {
	f := newFixture(t)
	var inputErrors manifest.Errors
	if err := f.tryBriefly(release.Options{}, configMap("conf", ""), widget("v1", "")); !errors.As(err, &inputErrors) {
		t.Fatalf("got %v, want input errors", err)
	}
	f.wantText(inputErrors.Error(), "input.yaml:3", "is its CRD installed?")
	f.wantGone("cm/conf")
}

func TestAWebhookThatIsStartingIsWaitedFor(t *testing.T) {
	f := newFixture(t)
	f.removeLater("validatingwebhookconfiguration/NS")
	f.kubectl(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: NS}, webhooks: [{
  name: check.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: {namespace: NS, name: absent}},
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: NS}}, objectSelector: {matchLabels: {checked: "yes"}},
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]}]}`, "create", "-f", "-")
	guarded := `{apiVersion: v1, kind: ConfigMap, metadata: {name: guarded, labels: {checked: "yes"}}}`
	f.eventually("the webhook to be called", func() bool {
		_, err := kube.Apply(t.Context(), f.admin, f.objects(guarded)[0].Unstructured, kube.WriteOptions{DryRun: true})
		return err != nil
	})
	waiting := make(chan struct{}, 1)
	var applying sync.WaitGroup
	applying.Go(func() {
		defer close(waiting)
		options := release.Options{Progress: func(event rollout.Event) {
			if strings.Contains(event.Message, "for a webhook") {
				waiting <- struct{}{}
			}
		}}
		if _, err := f.try(options, guarded, deployment("its-server", 0, "a")); err != nil {
			t.Error(err)
		}
	})
	<-waiting
	f.get("deploy/its-server")
	f.remove("validatingwebhookconfiguration/NS")
	applying.Wait()
	f.get("cm/guarded")
}

func TestClientSideAppliedObjectsAreTakenOver(t *testing.T) {
	f := newFixture(t)
	probe := func(handler string) string {
		return workload("Deployment", "web", 0, "a", ", readinessProbe: {"+handler+": {port: 80}}")
	}
	f.kubectl(f.text(configMap("conf", "a: one, b: two"), secret("db", "user: alice-1, password: hunter-22"), probe("httpGet")),
		"apply", "-f", "-")
	f.edit("cm/conf", `{"data":{"theirs":"stays"}}`)
	input := []string{configMap("conf", "a: one"), secret("db", "user: alice-1"), probe("tcpSocket")}

	plan, err := release.Diff(t.Context(), f.cluster, f.objects(input...), plain)
	f.must(err)
	f.wantText(fmt.Sprint(plan.Changes), "-  b: two", "   theirs: stays", "-  password:", "-          httpGet:", "+          tcpSocket:")

	f.apply(plain, input...)
	f.wantField("cm/conf", "map[a:one theirs:stays]", "data")
	f.wantField("secret/db", "map[user:YWxpY2UtMQ==]", "data")
	f.wantField("secret/db", "<nil>", "metadata", "annotations")
	f.wantActions(f.apply(plain, input...).Objects, actions{"configmap/conf": unchanged, "secret/db": unchanged, "deployment/web": unchanged})
}

func TestAKeyRemovedFromStringDataLeavesTheCluster(t *testing.T) {
	f := newFixture(t)
	f.apply(plain, secret("db", "user: alice-1, password: hunter-22"))
	f.apply(plain, secret("db", "user: alice-1"))
	f.wantField("secret/db", "map[user:YWxpY2UtMQ==]", "data")
}

func TestTheFileWinsAConflictAndSaysWhoseFieldItTook(t *testing.T) {
	f := newFixture(t)
	f.apply(plain, configMap("conf", "a: one"))
	f.edit("cm/conf", `{"data":{"a":"edited"}}`)
	f.wantText(fmt.Sprint(f.apply(plain, configMap("conf", "a: one")).Warnings), `.data.a from "someone"`)
	f.wantField("cm/conf", "one", "data", "a")
}

func TestReplicasAreLeftToAnAutoscalerWithoutADip(t *testing.T) {
	const autoscaler = `{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web},
  spec: {minReplicas: 1, maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}`
	unscheduled := func(image string) string { return deployment("web", 3, image) + "\n      nodeSelector: {zone: none}" }
	withoutReplicas := strings.Replace(unscheduled("b"), "  replicas: 3\n", "", 1)
	for name, first := range map[string]func(*fixture){
		"ours":        func(f *fixture) { f.apply(shopFast, unscheduled("a")) },
		"client-side": func(f *fixture) { f.kubectl(unscheduled("a"), "apply", "-f", "-") },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			first(f)
			relay := f.relay()
			var least atomic.Int32
			least.Store(3)
			relay.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				next.ServeHTTP(w, r)
				if web, err := kube.Get[appsv1.Deployment](r.Context(), f.admin, "", "web"); err == nil && *web.Spec.Replicas < 3 {
					least.Store(*web.Spec.Replicas)
				}
			})
			f.apply(shopFast, withoutReplicas, autoscaler)
			f.wantField("deploy/web", "3", "spec", "replicas")
			f.kubectl("", "scale", "deploy/web", "--replicas=5")
			f.apply(shopFast, unscheduled("c"), autoscaler)
			f.wantField("deploy/web", "5", "spec", "replicas")
			f.wantActions(f.apply(shopFast, unscheduled("c"), autoscaler).Objects,
				actions{"deployment/web": unchanged, "horizontalpodautoscaler/web": unchanged})
			if least.Load() < 3 {
				t.Errorf("replicas dipped to %d", least.Load())
			}
			f.apply(shopFast, unscheduled("c"))
			f.wantField("deploy/web", "3", "spec", "replicas")
		})
	}
	t.Run("from no replicas, where an autoscaler is idle", func(t *testing.T) {
		f := newFixture(t)
		f.apply(shopFast, deployment("web", 0, "a"), autoscaler)
		f.failWriting(release.Options{Name: "shop", Policy: noWait, RollbackOnFailure: true}, unscheduled("a"), autoscaler)
		f.wantField("deploy/web", "0", "spec", "replicas")
		f.apply(shopFast, unscheduled("a"), autoscaler)
		f.wantField("deploy/web", "3", "spec", "replicas")
		f.kubectl("", "scale", "deploy/web", "--replicas=0")
		f.wantText(fmt.Sprint(f.apply(shopFast, unscheduled("b"), autoscaler).Warnings), "stays at 0 replicas")
		f.wantField("deploy/web", "0", "spec", "replicas")
	})
	t.Run("an autoscaler outside the input", func(t *testing.T) {
		f := newFixture(t)
		f.apply(release.Options{Policy: noWait}, unscheduled("a"))
		f.kubectl(autoscaler, "create", "-f", "-")
		f.kubectl("", "scale", "deploy/web", "--replicas=5")
		f.apply(release.Options{Policy: noWait}, unscheduled("b"))
		f.wantField("deploy/web", "5", "spec", "replicas")
	})
}

func TestATemplateThatReachesNoRunningPodIsWarnedOf(t *testing.T) {
	f := newFixture(t)
	set := func(replicas int, image string) string {
		return workload("ReplicaSet", "web", replicas, image, "") + "\n      nodeSelector: {zone: none}"
	}
	f.apply(shopFast, set(1, "a"))
	if warnings := f.apply(shopFast, set(2, "a")).Warnings; len(warnings) > 0 {
		t.Errorf("scaling it gave %v", warnings)
	}
	for _, dryRun := range []bool{true, false} {
		f.wantText(fmt.Sprint(f.apply(release.Options{Name: "shop", Policy: noWait, DryRun: dryRun}, set(2, "b")).Warnings),
			"keep the old template")
	}
}

func TestAUserOfOneNamespaceCanRelease(t *testing.T) {
	f := newFixture(t)
	f.cluster = f.connect(f.sandbox.User(t, f.namespace,
		rbacv1.PolicyRule{
			APIGroups: []string{"", "apps", "coordination.k8s.io"},
			Resources: []string{"secrets", "deployments", "replicasets", "pods", "leases"},
			Verbs:     []string{"*"},
		},
		rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"get", "create", "patch"}},
		rbacv1.PolicyRule{
			APIGroups: []string{rbacv1.GroupName}, Resources: []string{"roles", "rolebindings"}, Verbs: []string{"get", "list", "create", "patch"},
		},
	))
	input := []string{
		deployment("web", 0, "a"), configMap("conf", "a: b"),
		"{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: r}, " +
			"roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: r}}",
		`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: r}, ` +
			`rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}`,
	}
	f.apply(shop, input...)
	f.wantActions(f.apply(shop, input...).Objects,
		actions{"deployment/web": unchanged, "configmap/conf": unchanged, "role/r": unchanged, "rolebinding/r": unchanged})
	if result, err := f.try(shop, configMap("conf", "a: c"), claim("forbidden")); !errors.Is(err, kube.ErrForbidden) || result != nil {
		t.Errorf("got %v and %v, want only a refusal", result, err)
	}
	f.wantField("cm/conf", "b", "data", "a")
}

func TestTheServersErrorsNeverQuoteASecret(t *testing.T) {
	f := newFixture(t)
	const value = "correct-horse-battery"
	f.removeLater("validatingadmissionpolicy/NS")
	f.removeLater("validatingadmissionpolicybinding/NS")
	f.kubectl(f.text(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: NS}, spec: {
  matchConstraints: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: NS}},
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [secrets]}]},
  validations: [{expression: "false", messageExpression: "'weak: ' + string(object.data.password)"}]}}`,
		`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: NS}, `+
			`spec: {policyName: NS, validationActions: [Deny]}}`), "create", "-f", "-")
	var err error
	f.eventually("the policy to take effect", func() bool {
		_, err = f.try(release.Options{DryRun: true}, secret("db", "password: "+value),
			strings.Replace(configMap("conf", ""), "name: conf", "name: conf, labels: {a: '"+value+" '}", 1))
		return err != nil && strings.Contains(err.Error(), "weak: ")
	})
	for _, leak := range []string{value, base64.StdEncoding.EncodeToString([]byte(value))} {
		if strings.Contains(err.Error(), leak) {
			t.Errorf("the error quotes the Secret: %v", err)
		}
	}
}

func TestAnObjectThatIsBeingDeletedIsCreatedAgainAfterwards(t *testing.T) {
	f := newFixture(t)
	f.apply(shop, configMap("conf", "a: b"))
	f.edit("cm/conf", `{"metadata":{"finalizers":["example.com/slow"]}}`)
	f.remove("cm/conf")
	options := release.Options{Name: "shop", Progress: func(event rollout.Event) {
		if strings.Contains(event.Message, "deletion to finish") {
			f.edit("cm/conf", `{"metadata":{"finalizers":null}}`)
		}
	}}
	f.wantActions(f.apply(options, configMap("conf", "a: b")).Objects, actions{"configmap/conf": created})
	f.get("cm/conf")
}

func TestADryRunWritesNothing(t *testing.T) {
	f := newFixture(t)
	f.apply(shop, configMap("same", "a: b"), configMap("changes", "a: b"), configMap("goes", "a: b"))
	relay := f.relay()
	result := f.apply(release.Options{Name: "shop", DryRun: true},
		configMap("same", "a: b"), configMap("changes", "a: c"),
		namespace("NS-new"), in("NS-new", configMap("comes", "")), widgetCRD(""), widget("v1", ""))
	f.wantActions(result.Objects, actions{"configmap/same": unchanged, "configmap/changes": configured, "configmap/goes": pruned,
		"namespace/NS-new": created,
		"configmap/comes":  created, "customresourcedefinition/widgets.NS.example.com": created, "widget/w": created})
	f.wantText(fmt.Sprint(result.Warnings), "2 in all were not checked")
	for _, request := range relay.Requests() {
		if request.Method != http.MethodGet && !request.Query.Has("dryRun") {
			t.Errorf("%s %s", request.Method, request.Path)
		}
	}
}
