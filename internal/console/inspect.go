package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/agent/access"
	"github.com/landfall-dev/landfall/internal/console/diagram"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/podoutput"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/podio"
)

const (
	inspectEvery = 3 * time.Second
	logLines     = 200
	// logTimeout bounds how long a node that does not answer holds the page back.
	logTimeout       = 8 * time.Second
	mostPodsToChoose = 12
	mostEvents       = 100
)

var yamlKey = regexp.MustCompile(`^[ -]*[\w./-]+:( |$)`)

// panel shows the selected object.
type panel struct {
	graph.Node
	CloseURL, Tab, ErrorText string
	Tabs, Actions            []choice
	Drift                    []driftField

	YAML   []yamlLine
	Events []eventView
	Pods   []choice
	Runs   []choice
	Log    []podio.Line
	// SeveralContainers is set if the log's lines need their container's name.
	SeveralContainers bool
}

type choice struct {
	Label, URL string
	Current    bool
	// Health is set for a pod.
	Health health.State
}

type yamlLine struct{ Key, Rest string }

type eventView struct {
	Key, Type, Reason, Message string
	Count                      int32
	Time                       time.Time
}

func (v *visit) inspect(g *graph.Graph, id manifest.ID) *panel {
	p := &panel{
		Node:     graph.Node{ID: id, Kind: id.Kind, Name: id.Name, Namespace: id.Namespace},
		CloseURL: v.here("object", "", "tab", "", "pod", "", "previous", ""),
	}
	i := slices.IndexFunc(g.Objects, func(n graph.Node) bool { return n.ID == id })
	if i < 0 {
		p.ErrorText = "this object is not in the graph any more"
		return p
	}
	p.Node = g.Objects[i]
	p.Tab = "yaml"
	p.Actions = v.actionsOn(g.Objects[i])
	pods := diagram.PodsOf(g, id)
	tabs := []string{"YAML", "Events"}
	if len(pods) > 0 {
		tabs = append(tabs, "Logs")
	}
	if asked := v.query.Get("tab"); asked == "events" || asked == "logs" && len(pods) > 0 {
		p.Tab = asked
	}
	for _, label := range tabs {
		tab := strings.ToLower(label)
		p.Tabs = append(p.Tabs, choice{Label: label, URL: v.here("tab", tab), Current: tab == p.Tab})
	}
	if err := v.fill(p, g, pods); err != nil {
		p.ErrorText = err.Error()
	}
	return p
}

func (v *visit) fill(p *panel, g *graph.Graph, pods []graph.Node) error {
	hide, err := v.concealerFor(cmp.Or(p.Namespace, g.Namespace))
	if err != nil {
		return err
	}
	p.Drift, err = v.showDrift(g, p.ID)
	if err != nil {
		return err
	}
	switch p.Tab {
	case "events":
		return v.fillEvents(p, hide)
	case "logs":
		return v.fillLog(p, hide, pods)
	}
	return v.fillYAML(p, hide)
}

func (v *visit) fillYAML(p *panel, hide concealer) error {
	id := p.ID
	resource, err := v.resourceOf(id)
	if err != nil {
		return err
	}
	get := func(ctx context.Context, _ *access.Caller) (*unstructured.Unstructured, error) {
		return kube.Get[unstructured.Unstructured](ctx, resource, id.Namespace, id.Name)
	}
	object, err := observe(v, "object "+id.String(), poll(inspectEvery, get))
	if err != nil {
		return err
	}
	if pod := (&corev1.Pod{}); isPod(id) && runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, pod) == nil {
		hide = hide.forPod(pod)
	}
	shown := hide.object(object)
	unstructured.RemoveNestedField(shown, "metadata", "managedFields")
	text, err := yaml.Marshal(shown)
	for line := range strings.Lines(string(text)) {
		key := yamlKey.FindString(strings.TrimSuffix(line, "\n"))
		p.YAML = append(p.YAML, yamlLine{key, line[len(key):]})
	}
	return err
}

func isPod(id manifest.ID) bool { return id.GroupKind() == kinds.Pod }

// concealerForEvents is blind for a pod that cannot be read, since nothing then says which Secrets it uses.
func (v *visit) concealerForEvents(id manifest.ID, hide concealer) concealer {
	if !isPod(id) {
		return hide
	}
	pod, err := observe(v, "pod "+id.String(), poll(inspectEvery, func(ctx context.Context, caller *access.Caller) (*corev1.Pod, error) {
		return kube.Get[corev1.Pod](ctx, caller.Cluster, id.Namespace, id.Name)
	}))
	if err != nil {
		hide.blind = true
		return hide
	}
	return hide.forPod(pod)
}

func (v *visit) fillEvents(p *panel, hide concealer) error {
	id := p.ID
	about := kube.Selector{Fields: fields.Set{"involvedObject.kind": id.Kind, "involvedObject.name": id.Name}.AsSelector().String()}
	list := func(ctx context.Context, caller *access.Caller) ([]*corev1.Event, error) {
		return kube.List[corev1.Event](ctx, caller.Cluster, cmp.Or(id.Namespace, "default"), about)
	}
	events, err := observe(v, "events "+id.String(), poll(inspectEvery, list))
	hide = v.concealerForEvents(id, hide)
	for _, event := range events {
		shown := eventView{
			Key: event.Name, Type: event.Type, Reason: hide.line(event.Reason), Message: hide.line(event.Message),
			Count: event.Count, Time: cmp.Or(event.LastTimestamp, event.CreationTimestamp).Time,
		}
		if hide.blind && podoutput.InEvent(event.Reason, event.Message) {
			shown.Message = podoutput.Withheld
		}
		if event.Series != nil {
			shown.Count, shown.Time = event.Series.Count, event.Series.LastObservedTime.Time
		}
		p.Events = append(p.Events, shown)
	}
	slices.SortFunc(p.Events, func(a, b eventView) int { return cmp.Or(b.Time.Compare(a.Time), strings.Compare(b.Key, a.Key)) })
	p.Events = p.Events[:min(len(p.Events), mostEvents)]
	return err
}

type podLog struct {
	lines []podio.Line
	pod   *corev1.Pod
}

func (v *visit) fillLog(p *panel, hide concealer, pods []graph.Node) error {
	chosen := max(0, slices.IndexFunc(pods, func(pod graph.Node) bool { return pod.Name == v.query.Get("pod") }))
	for i, pod := range pods {
		if len(pods) > 1 && (i < mostPodsToChoose || i == chosen) {
			p.Pods = append(p.Pods, choice{pod.Name, v.here("pod", pod.Name), i == chosen, pod.Health})
		}
	}
	id := pods[chosen].ID
	previous := v.query.Has("previous")
	p.Runs = []choice{
		{Label: "This run", URL: v.here("previous", ""), Current: !previous},
		{Label: "Previous run", URL: v.here("previous", "1"), Current: previous},
	}
	read := func(ctx context.Context, caller *access.Caller) (podLog, error) {
		return readLog(ctx, caller.Cluster, id, previous)
	}
	log, err := observe(v, fmt.Sprint("log ", id, previous), poll(inspectEvery, read))
	if log.pod != nil {
		hide = hide.forPod(log.pod)
	}
	if log.pod != nil && hide.blind {
		return errors.New("the log is withheld: the pod uses Secrets that are gone or that you may not read, so their values could not be hidden")
	}
	for _, line := range log.lines {
		line.Text = hide.line(line.Text)
		p.Log = append(p.Log, line)
		p.SeveralContainers = p.SeveralContainers || line.Container != p.Log[0].Container
	}
	if err != nil {
		return errors.New(hide.line(err.Error()))
	}
	return nil
}

func readLog(ctx context.Context, cluster *kube.Cluster, id manifest.ID, previous bool) (log podLog, err error) {
	ctx, cancel := context.WithTimeout(ctx, logTimeout)
	defer cancel()
	pod, err := kube.Get[corev1.Pod](ctx, cluster, id.Namespace, id.Name)
	if err != nil {
		return log, err
	}
	log.pod = pod
	options := podio.LogOptions{AllContainers: true, Previous: previous, Tail: new(int64(logLines))}
	err = podio.Logs(ctx, cluster, id, options, func(line podio.Line) error {
		log.lines = append(log.lines, line)
		return nil
	})
	slices.SortStableFunc(log.lines, func(a, b podio.Line) int { return a.Time.Compare(b.Time) })
	return log, err
}
