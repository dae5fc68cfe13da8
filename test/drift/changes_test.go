package drift

const manifests = `
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels: {tier: front, app.kubernetes.io/managed-by: pipeline}
spec:
  replicas: 0
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      schedulerName: none
      hostNetwork: false
      initContainers: [{name: first, image: "lab/app:v1"}, {name: second, image: "lab/app:v1"}]
      containers:
      - name: app
        image: lab/app:v1
        args: [a, b]
        env: [{name: A, value: a}, {name: B, value: b}]
        ports: [{containerPort: 80}, {containerPort: 81}]
        volumeMounts: [{name: one, mountPath: /one}, {name: two, mountPath: /two}]
        resources: {limits: {cpu: 1000m}}
      - {name: proxy, image: "lab/app:v1"}
      volumes: [{name: one, emptyDir: {}}, {name: two, emptyDir: {}}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: uncounted}
spec:
  selector: {matchLabels: {app: uncounted}}
  template:
    metadata:
      labels: {app: uncounted}
      annotations: {kubectl.kubernetes.io/restartedAt: "2026-01-01T00:00:00Z"}
    spec: {schedulerName: none, containers: [{name: app, image: "lab/app:v1"}]}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {clusterIP: None, selector: {app: web}, ports: [{name: a, port: 1}, {name: b, port: 2}]}
---
apiVersion: v1
kind: Secret
metadata: {name: db}
stringData: {password: first-value}
---
` + configMap

const configMap = `{apiVersion: v1, kind: ConfigMap, metadata: {name: conf}, data: {mode: live}}`

const (
	pod = "/spec/template/spec"
	app = pod + "/containers/0"
)

// command is the arguments of one call of kubectl.
type command []string

func patch(object, body string, flags ...string) command {
	return append(command{"patch", object, "-p", body}, flags...)
}

func patchPod(body string, flags ...string) command {
	return patch("deploy/web", `{"spec": {"template": {"spec": `+body+`}}}`, flags...)
}

func remove(object, path string) command {
	return patch(object, `[{"op": "remove", "path": "`+path+`"}]`, "--type=json")
}

// swap makes the first two items of a list change places.
func swap(object, list string) command {
	return patch(object, `[{"op": "move", "from": "`+list+`/0", "path": "`+list+`/1"}]`, "--type=json")
}

var (
	autoscale = command{"autoscale", "deploy/web", "--min=1", "--max=5"}
	// scaleAsAutoscaler writes the count as the controller of a HorizontalPodAutoscaler does.
	scaleAsAutoscaler = patch("deploy/web", `{"spec": {"replicas": 2}}`, "--subresource=scale", "--field-manager=kube-controller-manager")
)

// change is something that happens to a release after its apply, and what the commands then say.
type change struct {
	// more is appended to the manifests.
	more string
	// before runs ahead of the first apply, and commands after it. Both are given stdin.
	before, commands []command
	stdin            string
	want             answers
	// unwatched is set if the change leaves the release's objects as they are, so that no watch of them can show it.
	unwatched bool
}

func by(want answers, commands ...command) change { return change{want: want, commands: commands} }

const (
	guarded = "\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: guarded, finalizers: [example.com/ours]}}"
	scaler  = `
---
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec: {maxReplicas: 5, targetCPUUtilizationPercentage: 50, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}`
)

var changes = map[string]change{
	"nothing": by(noDrift),

	"a value is changed":                by(undoneByApply, command{"set", "image", "deploy/web", "app=lab/app:v2"}),
	"a value is changed by an operator": by(undoneByApply, patch("cm/conf", `{"data": {"mode": "x"}}`, "--field-manager=operator")),
	"a false is changed":                by(undoneByApply, patchPod(`{"hostNetwork": true}`)),
	"the managed-by label is changed":   by(undoneByApply, command{"label", "--overwrite", "deploy/web", "app.kubernetes.io/managed-by=me"}),
	"a quantity is spelt another way":   by(noDrift, command{"set", "resources", "deploy/web", "-c=app", "--limits=cpu=1"}),
	"a value is changed and changed back": by(noDrift,
		patch("cm/conf", `{"data": {"mode": "x"}}`), patch("cm/conf", `{"data": {"mode": "live"}}`)),

	"a field is removed":    by(undoneByApply, remove("deploy/web", app+"/resources")),
	"an object is deleted":  by(undoneByApply, command{"delete", "cm/conf"}),
	"a label is removed":    by(undoneByApply, command{"label", "deploy/web", "tier-"}),
	"a variable is removed": by(undoneByApply, command{"set", "env", "deploy/web", "-c=app", "A-"}),

	"a label is added":            by(undoneByRevertEdits, command{"label", "svc/web", "team=a"}),
	"a managed-by label is added": by(undoneByRevertEdits, command{"label", "svc/web", "app.kubernetes.io/managed-by=me"}),
	"an annotation is added":      by(undoneByRevertEdits, command{"annotate", "sts/uncounted", "note=a"}),
	"a variable is added":         by(undoneByRevertEdits, command{"set", "env", "deploy/web", "DEBUG=1"}),
	"a container is added":        by(undoneByRevertEdits, patchPod(`{"containers": [{"name": "debug", "image": "lab/app:v1"}]}`)),
	"a default is overridden":     by(undoneByRevertEdits, patch("deploy/web", `{"spec": {"revisionHistoryLimit": 3}}`)),
	"an edit command adds a key":  by(undoneByRevertEdits, patch("cm/conf", `{"data": {"new": "x"}}`, "--field-manager=landfall-edit")),
	// An apply replaces an atomic list or map whole.
	"an argument is added": by(undoneByApply,
		patch("deploy/web", `[{"op": "add", "path": "`+app+`/args/-", "value": "c"}]`, "--type=json")),
	"a key is added to a selector": by(undoneByApply, patch("svc/web", `{"spec": {"selector": {"track": "blue"}}}`)),

	"env is reordered":              by(undoneByApply, swap("deploy/web", app+"/env")),
	"container ports are reordered": by(undoneByApply, swap("deploy/web", app+"/ports")),
	"mounts are reordered":          by(undoneByApply, swap("deploy/web", app+"/volumeMounts")),
	"args are reordered":            by(undoneByApply, swap("deploy/web", app+"/args")),
	"volumes are reordered":         by(undoneByApply, swap("deploy/web", pod+"/volumes")),
	"containers are reordered":      by(undoneByApply, swap("deploy/web", pod+"/containers")),
	"init containers are reordered": by(undoneByApply, swap("deploy/web", pod+"/initContainers")),
	"service ports are reordered":   by(undoneByApply, swap("svc/web", "/spec/ports")),
	"a variable is added between two": by(undoneByRevertEdits,
		patch("deploy/web", `[{"op": "add", "path": "`+app+`/env/1", "value": {"name": "X", "value": "x"}}]`, "--type=json")),

	"stringData changes a key":   by(undoneByApply, patch("secret/db", `{"stringData": {"password": "second-value"}}`)),
	"stringData adds a key":      by(undoneByRevertEdits, patch("secret/db", `{"stringData": {"user": "second-value"}}`)),
	"stringData repeats a value": by(noDrift, patch("secret/db", `{"stringData": {"password": "first-value"}}`)),

	"scaled without an autoscaler":           by(undoneByApply, command{"scale", "deploy/web", "--replicas=2"}),
	"scaled where the manifest has no count": by(noDrift, command{"scale", "sts/uncounted", "--replicas=2"}),
	"scaled by an outside autoscaler":        by(noDrift, autoscale, scaleAsAutoscaler),
	"scaled by hand beside an autoscaler":    by(noDrift, autoscale, command{"scale", "deploy/web", "--replicas=2"}),
	"scaled by the release's autoscaler":     {more: scaler, commands: []command{scaleAsAutoscaler}, want: noDrift},
	"scaled by an autoscaler that is gone": {
		before: []command{{"create", "-f", "-"}}, stdin: scaler,
		commands: []command{scaleAsAutoscaler, {"delete", "hpa/web"}}, want: undoneByApply, unwatched: true,
	},

	"a restart": by(noDrift, command{"rollout", "restart", "deploy/web"}),

	"a keep mark is added": by(noDrift, command{"annotate", "cm/conf", "landfall.dev/keep=true"}),
	"a finalizer is added": by(noDrift, patch("cm/conf", `{"metadata": {"finalizers": ["example.com/theirs"]}}`)),
	"a finalizer is added to the manifest's": {
		more: guarded, commands: []command{patch("cm/guarded", `{"metadata": {"finalizers": ["example.com/theirs"]}}`)}, want: noDrift,
	},
	"the manifest's finalizer is removed": {
		more: guarded, commands: []command{remove("cm/guarded", "/metadata/finalizers")}, want: undoneByApply,
	},

	"kubectl apply adds a keep mark": {
		stdin:    `{apiVersion: v1, kind: ConfigMap, metadata: {name: conf, labels: {landfall.dev/keep: "true"}}, data: {mode: live}}`,
		commands: []command{{"apply", "-f", "-"}}, want: undoneByApply,
	},

	"only the status changes": by(noDrift, patch("deploy/web", `{"status": {"collisionCount": 3}}`, "--subresource=status")),
	"Kubernetes adds a field": by(noDrift, command{"annotate", "svc/web", "note=a", "--field-manager=kube-controller-manager"}),
	"kubectl created the object before the release": {
		before: []command{{"create", "configmap", "conf", "--from-literal=older=x"}}, want: noDrift,
	},

	// The rest are the differences that docs/status.md gives reasons for.
	"an operator adds a field": by(answers{status: true}, command{"annotate", "svc/web", "note=a", "--field-manager=operator"}),
	"kubectl apply leaves its annotation": {
		commands: []command{{"apply", "-f", "-"}}, stdin: configMap, want: answers{apply: true, revertEdits: true},
	},
	"an empty map is added": by(answers{revertEdits: true}, patchPod(`{"affinity": {}}`)),
	"a restart where the manifest has the annotation": by(answers{apply: true, revertEdits: true},
		command{"rollout", "restart", "sts/uncounted"}),
}
