package klovercloud

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/landfall-dev/landfall/feed"
	"github.com/landfall-dev/landfall/internal/agent"
	"github.com/landfall-dev/landfall/internal/app/events/journal"
	"github.com/landfall-dev/landfall/internal/app/events/pipeline"
	"github.com/landfall-dev/landfall/internal/app/events/sink"
	"github.com/landfall-dev/landfall/kube"
)

const watchPrefix = "klovercloud-"

// watched is a kind whose changes are sent to Lighthouse, KloverCloud's view of a cluster. object and typeName are
// KloverCloud's two names for the kind, and typeName is empty if they are the same.
type watched struct{ kind, object, typeName string }

func watchedKinds() []watched {
	const rbac, networking = ".rbac.authorization.k8s.io", ".networking.k8s.io"
	return []watched{
		{"namespaces", "namespace", ""}, {"services", "service", ""}, {"pods", "pod", ""}, {"deployments.apps", "deployment", ""},
		{"ingresses" + networking, "ingress", ""}, {"networkpolicies" + networking, "networkPolicy", ""},
		{"clusterrolebindings" + rbac, "clusterRoleBinding", ""}, {"clusterroles" + rbac, "clusterRole", ""},
		{"rolebindings" + rbac, "roleBinding", ""}, {"roles" + rbac, "role", ""},
		{"serviceaccounts", "serviceAccount", ""}, {"secrets", "secret", ""}, {"configmaps", "configMap", ""},
		{"persistentvolumeclaims", "persistentVolumeClaim", "pvc"}, {"persistentvolumes", "persistentVolume", ""},
		{"daemonsets.apps", "daemonset", "daemonSet"}, {"replicasets.apps", "replicaset", "replicaSet"},
		{"statefulsets.apps", "statefulset", "statefulSet"},
		{"events", "event", ""},
	}
}

func (b *Bridge) addLighthouse(options *agent.Options) {
	// A sink of the config file that names no watches gets the events of all of them. It must not get those of the watches
	// that are added here, so it is given the file's watches by name. The empty name keeps that list from being empty.
	own := []string{""}
	for _, watch := range options.Watches {
		own = append(own, watch.Name)
	}
	for i, target := range options.Targets {
		if len(target.Watches) == 0 {
			options.Targets[i].Watches = own
		}
	}
	target := pipeline.Target{Name: "klovercloud-kube-events"}
	extras := map[string]map[string]string{}
	for _, w := range watchedKinds() {
		watch := feed.Options{Name: watchPrefix + w.object, Kind: w.kind, Selector: kube.Selector{Labels: markLabel}}
		extras[watch.Name] = map[string]string{"agent": b.name, "object": w.object, "type": cmp.Or(w.typeName, w.object)}
		if w.object == "event" {
			watch.Selector = kube.Selector{Fields: "involvedObject.kind=Pod"}
			watch.About = markLabel
			delete(extras[watch.Name], "type")
		}
		options.Watches = append(options.Watches, pipeline.Watch{Options: watch})
		target.Watches = append(target.Watches, watch.Name)
	}
	target.Sink = sink.Func(func(ctx context.Context, event journal.Event) error {
		var change feed.Change
		if err := json.Unmarshal(event.Data, &change); err != nil {
			return sink.Refused(err)
		}
		var body any = change.Object
		if change.Type == feed.Update {
			body = map[string]json.RawMessage{"old_k8s_obj": change.OldObject, "new_k8s_obj": change.Object}
		}
		return b.service.post(ctx, "/kube_events", map[string]any{
			"body": body, "header": map[string]any{"offset": 0, "command": change.Type, "extras": extras[event.Watch]},
		})
	})
	options.Targets = append(options.Targets, target)
}
