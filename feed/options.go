package feed

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/landfall-dev/landfall/internal/base/expr"
	"github.com/landfall-dev/landfall/kube"
)

// Options choose what to watch and what to report. Only Kind is needed.
type Options struct {
	// Kind is named as for kubectl: "deploy", "Deployment", "deployments.apps" or "deployments.v1.apps".
	Kind string
	// Name tells this watch's change ids, and what it keeps in a Store, from those of others on the same kind.
	Name string

	// Namespaces, Selector and Prefix select objects. One that stops being selected gives a Delete with LeftFilter.
	// No namespaces means all of them.
	Namespaces []string
	Selector   kube.Selector
	Prefix     string // of the name
	// About is a label selector for Kubernetes Events, which the object that an Event is about must match.
	About string

	// On, AfterStart, CreatedBy, Where and Match drop single changes. No types means all three.
	On []Type
	// AfterStart leaves out the Adds for objects that existed before the watch first ran.
	AfterStart bool
	// CreatedBy leaves out objects created after it.
	CreatedBy time.Time
	// Where is a CEL condition over object, oldObject and type. A change that it cannot be evaluated for is dropped.
	Where string
	// Match is a condition of your own. It is called from one goroutine for each namespace.
	Match func(Change) bool

	// Ignore holds JSON Pointers, in which * stands for any one step. An update that changes nothing else is dropped.
	Ignore []string
	// Bookkeeping reports changes to resourceVersion, managedFields and heartbeats too.
	Bookkeeping bool

	// RevealSecrets leaves the values in Secrets, and so lets them into the Store.
	RevealSecrets bool
	// SecretKey keys the digests that tell which values of a Secret changed. Keep it away from the Store. By default
	// it is random, so the first update of a Secret after a restart names every key that may have changed.
	SecretKey []byte

	// Silence is how long a connection may say nothing before it counts as lost: 75s by default.
	Silence time.Duration
	// Notify is called from several goroutines, and must not block.
	Notify func(Notice)
}

// OptionError is a bad option. It matches [kube.ErrInvalid].
type OptionError struct {
	// Option is one of kind, namespaces, labels, fields, about, on, where and ignore.
	Option string
	Err    error
}

func (e *OptionError) Error() string { return e.Option + ": " + e.Err.Error() }

// Unwrap returns the cause and [kube.ErrInvalid].
func (e *OptionError) Unwrap() []error { return []error{e.Err, kube.ErrInvalid} }

// Validate returns an [*OptionError] for the first bad option that shows without a cluster.
func (o Options) Validate() error {
	_, err := o.compile()
	return err
}

// rules are options made ready for use.
type rules struct {
	Options
	about   labels.Selector
	where   *expr.Program
	ignored []pattern
}

func (o Options) compile() (*rules, error) {
	r := &rules{Options: o}
	r.Namespaces = slices.Compact(slices.Sorted(slices.Values(o.Namespaces)))
	if o.Kind == "" || strings.ContainsAny(o.Kind, "/, ") {
		return nil, &OptionError{"kind", fmt.Errorf("%q is not the name of a kind, such as pods or deployments.apps", o.Kind)}
	}
	for _, namespace := range o.Namespaces {
		if len(validation.IsDNS1123Label(namespace)) > 0 {
			return nil, &OptionError{"namespaces", fmt.Errorf("%q is not the name of a namespace", namespace)}
		}
	}
	for _, on := range o.On {
		if on != Add && on != Update && on != Delete {
			return nil, &OptionError{"on", fmt.Errorf("%q is not add, update or delete", strings.ToLower(string(on)))}
		}
	}
	if _, err := parseSelector(o.Selector.Labels, parseLabels); err != nil {
		return nil, &OptionError{"labels", err}
	}
	if _, err := parseSelector(o.Selector.Fields, fields.ParseSelector); err != nil {
		return nil, &OptionError{"fields", err}
	}
	var err error
	r.about, err = parseSelector(o.About, parseLabels)
	if err != nil {
		return nil, &OptionError{"about", err}
	}
	if o.Where != "" {
		r.where, err = compileWhere(o.Where)
		if err != nil {
			return nil, &OptionError{"where", err}
		}
	}
	r.ignored, err = parsePatterns(o.Ignore)
	if err != nil {
		return nil, &OptionError{"ignore", err}
	}
	return r, nil
}

func parseLabels(text string) (labels.Selector, error) { return labels.Parse(text) }

// parseSelector adds the position of the first bad term, which the parsers do not give.
func parseSelector[S any](text string, parse func(string) (S, error)) (S, error) {
	selector, err := parse(text)
	if err == nil {
		return selector, nil
	}
	start := 0
	for i, r := range text {
		if r != ',' {
			continue
		}
		if _, err := parse(text[:i]); err == nil {
			start = i + 1
		}
	}
	return selector, fmt.Errorf("1:%d: %w", start+1, err)
}

var errNotEvents = errors.New("only Kubernetes Events are about another object")
