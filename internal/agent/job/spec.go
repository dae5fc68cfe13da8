package job

import (
	"encoding/json"
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/kube"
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
	Cordon   Type = "cordon"
	Uncordon Type = "uncordon"
)

func (t Type) isAboutNodes() bool { return t == Drain || t == Cordon || t == Uncordon }

// Spec asks for a job. It is the JSON form of a request of package op, whose structs of options it embeds. A field's
// tag "for" names the types of job that take it.
//
// Keep the order of the fields. A job's idempotency key is stored with a digest of this JSON.
type Spec struct {
	Type      Type   `json:"type" enum:"apply,set-image,restart,scale,rollback,drain,cordon,uncordon"`
	Namespace string `json:"namespace,omitempty" doc:"Where objects go that name none; \"default\" by default."`
	op.RunOptions

	Manifests []Manifest `json:"manifests,omitempty" for:"apply"`
	Release   string     `json:"release,omitempty" for:"apply rollback"`
	Target    string     `json:"target,omitempty" for:"set-image restart scale rollback" example:"deployment/web"`
	Images    []Image    `json:"images,omitempty" for:"set-image"`
	Replicas  *int32     `json:"replicas,omitempty" for:"scale"`
	Revision  int        `json:"revision,omitempty" for:"rollback" doc:"By default the previous one, as of when the job is accepted."`

	op.FollowOptions `for:"apply set-image restart scale rollback"`
	op.ReleaseOptions

	Nodes           []string `json:"nodes,omitempty" for:"drain cordon uncordon"`
	op.DrainOptions `for:"drain cordon uncordon"`

	Chart *Chart `json:"chart,omitempty" for:"apply" doc:"In place of manifests. It needs a release."`

	Decrypted []string `json:"decrypted,omitempty" for:"apply" doc:"Values that were encrypted, and are hidden as a Secret's are."`

	Fingerprint string `json:"fingerprint,omitempty" for:"rollback" doc:"Of the plan that the console showed. The job does that, or nothing."`

	AllReasons bool `json:"allReasons,omitempty" for:"uncordon" doc:"Lift everyone's cordon."`
}

// Chart is a Helm chart with the values that were given for it.
type Chart struct {
	Archive []byte          `json:"archive" doc:"The chart and its dependencies, as from helm package."`
	Values  json.RawMessage `json:"values,omitempty" doc:"An object. A number with a point is a float, and one without an integer."`
	Origins json.RawMessage `json:"origins,omitempty" doc:"The file and line of each value, which the command sends for errors."`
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

// check applies the rules that only jobs have, and then the request's own.
func (s Spec) check() error {
	if err := s.checkFields(); err != nil {
		return err
	}
	if err := s.checkLimits(); err != nil {
		return err
	}
	// The rollback of a target becomes a request without these options, so that request cannot check them.
	if s.Target != "" && !reflect.ValueOf(s.ReleaseOptions).IsZero() {
		if err := s.CheckRelease(""); err != nil {
			return err
		}
		return invalid("the rollback of a target takes no recreate, adopt, restartOnConfigChange, concurrency or noHooks")
	}
	if s.Target != "" && s.Fingerprint != "" {
		return invalid("fingerprint needs a release")
	}
	if err := s.checkChart(); err != nil {
		return err
	}
	return s.request(resolved{}).Validate()
}

func (s Spec) checkChart() error {
	switch {
	case s.Chart == nil && s.ReuseValues:
		return invalid("reuseValues needs a chart")
	case s.Chart == nil:
		return nil
	case s.Release == "":
		return invalid("a chart needs a release")
	case len(s.Chart.Archive) == 0:
		return invalid("the chart has no archive")
	}
	return nil
}

// withForceAsRerun lets an apply spell its option as the flag does. The key "force" itself belongs to a drain's options.
func (s Spec) withForceAsRerun() Spec {
	if s.Type == Apply && s.Force {
		s.Force, s.Rerun = false, true
	}
	return s
}

// checkFields makes sure that the job has the fields that its type needs, and none of another type's.
func (s Spec) checkFields() error {
	needs, known := map[Type]struct {
		met  bool
		what string
	}{
		Apply:    {(len(s.Manifests) > 0) != (s.Chart != nil), "either manifests or a chart"},
		SetImage: {s.Target != "" && len(s.Images) > 0, "a target and images"},
		Restart:  {s.Target != "", "a target"},
		Scale:    {s.Target != "" && s.Replicas != nil, "a target and replicas"},
		Rollback: {(s.Target == "") != (s.Release == ""), "either a release or a target"},
		Drain:    {len(s.Nodes) > 0, "nodes"},
		Cordon:   {len(s.Nodes) > 0, "nodes"},
		Uncordon: {len(s.Nodes) > 0, "nodes"},
	}[s.Type]
	if !known {
		return invalid("%q is not a type of job; want apply, set-image, restart, scale, rollback, drain, cordon or uncordon", s.Type)
	}
	if key := s.Type.unwantedKey(reflect.ValueOf(s), true); key != "" {
		return invalid("a job of type %s takes no %s", s.Type, key)
	}
	if !needs.met {
		return invalid("a job of type %s needs %s", s.Type, needs.what)
	}
	return nil
}

// unwantedKey returns the JSON key of the first field that is set although this type of job does not take it, or "".
// It looks into embedded structs. takesStruct is false inside one that the type does not take at all.
func (t Type) unwantedKey(fields reflect.Value, takesStruct bool) string {
	for field, value := range fields.Fields() {
		takes := takesStruct && op.Takes(string(t), field)
		if field.Anonymous {
			if key := t.unwantedKey(value, takes); key != "" {
				return key
			}
		} else if !takes && !value.IsZero() {
			return op.JSONKey(field)
		}
	}
	return ""
}

func (s Spec) checkLimits() error {
	timeout, err := s.Timeout.Parse()
	hasTimeout := s.Timeout != "" && err == nil // the request reports a malformed one
	bake, _ := s.Bake.Parse()
	switch {
	case bake > LongestTimeout:
		return invalid("bake: must be at most %s", LongestTimeout)
	case s.Namespace != "" && len(validation.IsDNS1123Label(s.Namespace)) > 0:
		return invalid("%q is not the name of a namespace", s.Namespace)
	case len(s.Release) > validation.DNS1123SubdomainMaxLength || len(s.Target) > 1024:
		return invalid("the name is too long")
	case min(s.Revision, s.Concurrency, s.History) < 0, s.GracePeriod != nil && *s.GracePeriod < 0:
		return op.ErrNegative
	case hasTimeout && (timeout == 0 || timeout > LongestTimeout):
		return invalid("timeout: must be more than 0 and at most %s", LongestTimeout)
	}
	return nil
}
