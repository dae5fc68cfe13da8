package klovercloud

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// markLabel is on every object that KloverCloud manages.
const markLabel = "klovercloud_ci"

// The entries of a job's reference. They are all that the reports need of the job, whose payload is deleted.
const (
	refProcess = "process"
	refCompany = "company"
	refStep    = "step"
	refClaim   = "claim"
	refType    = "type"
	refNext    = "next" // a JSON list
)

// workloadKinds maps the "type" of a job to the kind of its workload.
var workloadKinds = map[string]schema.GroupKind{
	"deployment":  kinds.Deployment,
	"statefulset": kinds.StatefulSet,
	"daemonset":   kinds.DaemonSet,
	"pod":         kinds.Pod,
}

// work is a job as KloverCloud sends it.
type work struct {
	Descriptors []json.RawMessage `json:"descriptors"`
	Type        string            `json:"type"`
	Name        string            `json:"name"`
	Namespace   string            `json:"namespace"`
	Images      []string          `json:"images"`
	Restart     bool              `json:"rollout_restart"`

	reference map[string]string
	objects   []manifest.Object
	target    manifest.ID
}

// referenceOf returns the entries that the reports need. It accepts any payload, because an invalid job is reported too.
func referenceOf(payload []byte) map[string]string {
	get := func(path string) gjson.Result { return gjson.GetBytes(payload, path) }
	next := []string{}
	for _, step := range get("pipeline.steps").Array() {
		if step.Get("name").String() == get("step").String() {
			for _, name := range step.Get("next").Array() {
				next = append(next, name.String())
			}
		}
	}
	list, _ := json.Marshal(next) // strings always encode
	return map[string]string{
		refProcess: cmp.Or(get("process_id").String(), get("pipeline.process_id").String()),
		refCompany: get("pipeline._metadata.company_id").String(),
		refStep:    get("step").String(),
		refClaim:   strconv.FormatInt(get("claim").Int(), 10),
		refType:    get("type").String(),
		refNext:    string(list),
	}
}

func readWork(payload []byte) (*work, error) {
	w := &work{reference: referenceOf(payload)}
	if err := json.Unmarshal(payload, w); err != nil {
		return nil, fmt.Errorf("%w: %v", kube.ErrInvalid, err)
	}
	w.Namespace = cmp.Or(w.Namespace, "default")
	if len(validation.IsDNS1123Label(w.Namespace)) > 0 {
		return nil, fmt.Errorf("%w: %q is not the name of a namespace", kube.ErrInvalid, w.Namespace)
	}
	for i, descriptor := range w.Descriptors {
		objects, err := manifest.Parse(fmt.Sprintf("descriptors[%d]", i), descriptor)
		if err != nil {
			return nil, err
		}
		w.objects = append(w.objects, objects...)
	}
	if w.Name == "" {
		return w, nil
	}
	kind, known := workloadKinds[strings.ToLower(w.Type)]
	if !known {
		return nil, fmt.Errorf("%w: the type %q is not deployment, statefulset, daemonset or pod", kube.ErrInvalid, w.Type)
	}
	w.target = manifest.ID{Group: kind.Group, Kind: kind.Kind, Namespace: w.Namespace, Name: w.Name}
	return w, nil
}

// labels returns the labels for pod templates and those for objects. A template gets none that differ from job to job,
// because every job would then restart the pods.
func (w *work) labels() (template, object map[string]string) {
	template = map[string]string{markLabel: "enabled"}
	object = map[string]string{markLabel: "enabled", "process_id": w.reference[refProcess], "claim": w.reference[refClaim]}
	if company := w.reference[refCompany]; company != "" {
		template["company"], object["company"] = company, company
	}
	return template, object
}
