// Package argo reads Argo Events' resource event sources, and writes its event format.
package argo

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/landfall-dev/landfall/feed"
)

// Resource is one entry of an EventSource's spec.resource.
type Resource struct {
	Namespace  string            `yaml:"namespace"`
	Group      string            `yaml:"group"`
	Version    string            `yaml:"version"`
	Resource   string            `yaml:"resource"`
	EventTypes []string          `yaml:"eventTypes"`
	Metadata   map[string]string `yaml:"metadata"`
	Filter     struct {
		Prefix     string     `yaml:"prefix"`
		AfterStart bool       `yaml:"afterStart"`
		CreatedBy  time.Time  `yaml:"createdBy"`
		Labels     []Selector `yaml:"labels"`
		Fields     []Selector `yaml:"fields"`
	} `yaml:"filter"`
}

// Selector is one condition on a label or a field.
type Selector struct {
	Key       string `yaml:"key"`
	Operation string `yaml:"operation"`
	Value     string `yaml:"value"`
}

// Error is an input error in a Resource.
type Error struct {
	// Path leads from the entry to the bad value, by keys and indexes.
	Path []string
	Err  error
}

func (e *Error) Error() string { return e.Err.Error() }

// Options returns the watch that means the same, or an *Error.
func (r Resource) Options() (feed.Options, error) {
	options := feed.Options{
		Kind: r.Resource + "." + r.Version + "." + r.Group, Prefix: r.Filter.Prefix,
		AfterStart: r.Filter.AfterStart, CreatedBy: r.Filter.CreatedBy,
	}
	if r.Resource == "" || r.Version == "" {
		return options, &Error{Err: errors.New("version and resource are needed")}
	}
	if r.Namespace != "" {
		options.Namespaces = []string{r.Namespace}
	}
	for i, name := range r.EventTypes {
		on := feed.Type(name)
		if on != feed.Add && on != feed.Update && on != feed.Delete {
			return options, &Error{[]string{"eventTypes", strconv.Itoa(i)}, fmt.Errorf("%q is not ADD, UPDATE or DELETE", name)}
		}
		options.On = append(options.On, on)
	}
	var terms []string
	for i, label := range r.Filter.Labels {
		term, err := label.labelTerm()
		if err != nil {
			return options, &Error{[]string{"filter", "labels", strconv.Itoa(i)}, err}
		}
		terms = append(terms, term)
	}
	options.Selector.Labels = strings.Join(terms, ",")
	var tests []fieldTest
	for i, field := range r.Filter.Fields {
		test, err := field.fieldTest()
		if err != nil {
			return options, &Error{[]string{"filter", "fields", strconv.Itoa(i)}, err}
		}
		tests = append(tests, test)
	}
	options.Match = func(change feed.Change) bool {
		for _, test := range tests {
			if !test.passes(change.Object) {
				return false
			}
		}
		return true
	}
	return options, nil
}

func (s Selector) labelTerm() (string, error) {
	var values []string
	operator := selection.Operator(cmp.Or(s.Operation, "="))
	switch operator {
	case selection.Exists, selection.DoesNotExist:
	case selection.In, selection.NotIn:
		for value := range strings.SplitSeq(s.Value, ",") {
			values = append(values, strings.TrimSpace(value))
		}
	default:
		values = []string{s.Value}
	}
	requirement, err := labels.NewRequirement(s.Key, operator, values)
	if err != nil {
		return "", err
	}
	return requirement.String(), nil
}

type fieldTest struct {
	path    string
	pattern *regexp.Regexp
	negated bool
}

func (s Selector) fieldTest() (fieldTest, error) {
	if s.Key == "" {
		return fieldTest{}, errors.New("the key is empty")
	}
	if operation := cmp.Or(s.Operation, "=="); operation != "=" && operation != "==" && operation != "!=" {
		return fieldTest{}, fmt.Errorf("the operation %q is not =, == or !=", operation)
	}
	pattern, err := regexp.Compile(s.Value)
	return fieldTest{path: s.Key, pattern: pattern, negated: s.Operation == "!="}, err
}

func (t fieldTest) passes(object []byte) bool {
	value := gjson.GetBytes(object, t.path)
	return value.Exists() && t.pattern.MatchString(value.String()) != t.negated
}
