package job

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// Type says what a job does.
type Type string

// The types of job, each named after its command.
const (
	Apply    Type = "apply"
	SetImage Type = "set-image"
	Restart  Type = "restart"
	Scale    Type = "scale"
	Rollback Type = "rollback"
	Drain    Type = "drain"
)

// Spec asks for a job. Its fields mean what the CLI's flags of the same names mean. A field's tag "for" names the
// types that take it.
type Spec struct {
	Type      Type   `json:"type" enum:"apply,set-image,restart,scale,rollback,drain"`
	Namespace string `json:"namespace,omitempty" doc:"Where objects go that name none; \"default\" by default."`
	DryRun    bool   `json:"dryRun,omitempty"`
	Timeout   string `json:"timeout,omitempty" example:"10m"`

	Manifests []Manifest `json:"manifests,omitempty" for:"apply"`
	Release   string     `json:"release,omitempty" for:"apply rollback"`
	Target    string     `json:"target,omitempty" for:"set-image restart scale rollback" example:"deployment/web"`
	Images    []Image    `json:"images,omitempty" for:"set-image"`
	Replicas  *int32     `json:"replicas,omitempty" for:"scale"`
	Revision  int        `json:"revision,omitempty" for:"rollback" doc:"By default the previous one, as of when the job is accepted."`

	RollbackOnFailure bool              `json:"rollbackOnFailure,omitempty" for:"apply set-image restart scale rollback"`
	Wait              *bool             `json:"wait,omitempty" for:"apply set-image restart scale rollback"`
	Patience          string            `json:"patience,omitempty" for:"apply set-image restart scale rollback"`
	Settle            string            `json:"settle,omitempty" for:"apply set-image restart scale rollback"`
	MaxRestarts       *int              `json:"maxRestarts,omitempty" for:"apply set-image restart scale rollback"`
	HealthyWhen       map[string]string `json:"healthyWhen,omitempty" for:"apply set-image restart scale rollback" doc:"CEL rules by KIND.GROUP."`

	Preflight             *bool `json:"preflight,omitempty" for:"apply"`
	Recreate              bool  `json:"recreate,omitempty" for:"apply rollback"`
	Adopt                 bool  `json:"adopt,omitempty" for:"apply rollback"`
	DeleteData            bool  `json:"deleteData,omitempty" for:"apply rollback"`
	RestartOnConfigChange bool  `json:"restartOnConfigChange,omitempty" for:"apply rollback"`
	RevertEdits           bool  `json:"revertEdits,omitempty" for:"apply"`
	Concurrency           int   `json:"concurrency,omitempty" for:"apply rollback"`
	History               int   `json:"history,omitempty" for:"apply rollback"`

	Nodes              []string `json:"nodes,omitempty" for:"drain"`
	Reason             string   `json:"reason,omitempty" for:"drain"`
	Surge              bool     `json:"surge,omitempty" for:"drain"`
	Force              bool     `json:"force,omitempty" for:"drain"`
	DeleteEmptyDirData bool     `json:"deleteEmptyDirData,omitempty" for:"drain"`
	PodSelector        string   `json:"podSelector,omitempty" for:"drain"`
	Spare              string   `json:"spare,omitempty" for:"drain"`
	GracePeriod        *int64   `json:"gracePeriod,omitempty" for:"drain" doc:"In seconds."`
}

// Manifest is the text of one file.
type Manifest struct {
	Name    string `json:"name,omitempty" doc:"Shown in errors. It is never opened."`
	Line    int    `json:"line,omitempty" doc:"For content that was taken out of a file: the line to report its errors at, or -1 for none."`
	Content string `json:"content" doc:"YAML or JSON."`
}

// Image is a container's new image. Images without containers go to the containers in order.
type Image struct {
	Container string `json:"container,omitempty"`
	Image     string `json:"image"`
}

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", kube.ErrInvalid, fmt.Sprintf(format, args...))
}

func (s Spec) check() error {
	needs, known := map[Type]struct {
		met  bool
		what string
	}{
		Apply:    {len(s.Manifests) > 0, "manifests"},
		SetImage: {s.Target != "" && len(s.Images) > 0, "a target and images"},
		Restart:  {s.Target != "", "a target"},
		Scale:    {s.Target != "" && s.Replicas != nil, "a target and replicas"},
		Rollback: {(s.Target == "") != (s.Release == ""), "either a release or a target"},
		Drain:    {len(s.Nodes) > 0, "nodes"},
	}[s.Type]
	if !known {
		return invalid("%q is not a type of job; want apply, set-image, restart, scale, rollback or drain", s.Type)
	}
	for field, value := range reflect.ValueOf(s).Fields() {
		if types := strings.Fields(field.Tag.Get("for")); len(types) > 0 && !value.IsZero() && !slices.Contains(types, string(s.Type)) {
			return invalid("a job of type %s takes no %s", s.Type, strings.TrimSuffix(field.Tag.Get("json"), ",omitempty"))
		}
	}
	switch {
	case !needs.met:
		return invalid("a job of type %s needs %s", s.Type, needs.what)
	case s.Namespace != "" && len(validation.IsDNS1123Label(s.Namespace)) > 0:
		return invalid("%q is not the name of a namespace", s.Namespace)
	case len(s.Release) > validation.DNS1123SubdomainMaxLength || len(s.Target) > 1024:
		return invalid("the name is too long")
	case min(s.Revision, s.Concurrency, s.History) < 0 || s.MaxRestarts != nil && *s.MaxRestarts < 0 || s.GracePeriod != nil && *s.GracePeriod < 0:
		return invalid("revision, concurrency, history, maxRestarts and gracePeriod cannot be negative")
	case s.Release == "" && (s.DeleteData || s.History != 0):
		return invalid("deleteData and history need a release")
	case s.Target != "" && (s.Recreate || s.Adopt || s.RestartOnConfigChange || s.Concurrency != 0):
		return invalid("the rollback of a target takes no recreate, adopt, restartOnConfigChange or concurrency")
	}
	_, err := s.policy()
	return err
}

func (s Spec) policy() (rollout.Policy, error) {
	policy := rollout.Policy{NoWait: s.Wait != nil && !*s.Wait, Rules: map[schema.GroupKind]string{}}
	for _, field := range []struct {
		name, text string
		value      *time.Duration
	}{{"timeout", s.Timeout, &policy.Timeout}, {"patience", s.Patience, &policy.Patience}, {"settle", s.Settle, &policy.Settle}} {
		if field.text == "" {
			continue
		}
		duration, err := time.ParseDuration(field.text)
		if err != nil || duration < 0 {
			return policy, invalid("%s: %q is not a duration such as 90s or 10m", field.name, field.text)
		}
		*field.value = cmp.Or(duration, -1) // in a Policy, zero means the default
	}
	if policy.Timeout < 0 || policy.Timeout > LongestTimeout {
		return policy, invalid("timeout: must be more than 0 and at most %s", LongestTimeout)
	}
	if s.MaxRestarts != nil {
		policy.MaxRestarts = cmp.Or(*s.MaxRestarts, -1)
	}
	for kind, rule := range s.HealthyWhen {
		policy.Rules[schema.ParseGroupKind(kind)] = rule
	}
	return policy, nil
}

// WithPolicy returns the spec with the fields that stand for a policy filled in.
func (s Spec) WithPolicy(policy rollout.Policy) Spec {
	text := func(duration time.Duration) string {
		if duration == 0 {
			return ""
		}
		return max(duration, 0).String()
	}
	s.Timeout, s.Patience, s.Settle, s.Wait = text(policy.Timeout), text(policy.Patience), text(policy.Settle), new(!policy.NoWait)
	if policy.MaxRestarts != 0 {
		s.MaxRestarts = new(max(policy.MaxRestarts, 0))
	}
	s.HealthyWhen = map[string]string{}
	for kind, rule := range policy.Rules {
		s.HealthyWhen[kind.String()] = rule
	}
	return s
}

// objects parses the manifests. It opens no file and no URL.
func (s Spec) objects() ([]manifest.Object, error) {
	var (
		objects []manifest.Object
		faults  manifest.Errors
		weight  int
	)
	for i, file := range s.Manifests {
		name := cmp.Or(file.Name, fmt.Sprintf("manifests[%d]", i))
		parsed, err := manifest.Parse(name, []byte(file.Content))
		if more, ok := errors.AsType[manifest.Errors](err); ok {
			faults = append(faults, more...)
		} else if err != nil {
			return nil, invalid("%s: %v", name, err)
		}
		for _, object := range parsed {
			if file.Line != 0 {
				object = manifest.Object{Unstructured: object.Unstructured, File: name, Line: max(file.Line, 0)}
			}
			objects, weight = append(objects, object), weight+weightOf(object.Object)
		}
		if weight > mostExpandedBytes {
			return nil, fmt.Errorf("%w: its manifests expand to more than %d MiB", ErrTooLarge, mostExpandedBytes>>20)
		}
		if len(objects) > MostObjects {
			return nil, fmt.Errorf("%w: it has more than %d objects", ErrTooLarge, MostObjects)
		}
	}
	if len(faults) > 0 {
		return nil, faults
	}
	return objects, nil
}
