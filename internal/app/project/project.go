// Package project reads landfall.yaml, which says what runs where, and loads the inputs of its releases.
package project

import (
	"time"

	"github.com/landfall-dev/landfall/internal/app/notify"
	"github.com/landfall-dev/landfall/internal/app/op"
)

// FileName is the file that deploy and sync look for.
const FileName = "landfall.yaml"

// Project is a landfall.yaml that has been checked.
type Project struct {
	// File is the file's name in messages.
	File string
	// Environments are in the order of the file. A file without any has one, whose name is empty.
	Environments []Environment
	Notify       []notify.Receiver
	// ListFiles are the files of checks and health rules that were read, named as File is.
	ListFiles []string
}

// InPromotionOrder returns the environments with each followed by those that come after it, and otherwise as in the file.
func (p *Project) InPromotionOrder() []Environment {
	var (
		ordered  []Environment
		addAfter func(earlier string)
	)
	addAfter = func(earlier string) {
		for _, environment := range p.Environments {
			if environment.After != earlier {
				continue
			}
			ordered = append(ordered, environment)
			if environment.Name != "" {
				addAfter(environment.Name)
			}
		}
	}
	addAfter("")
	return ordered
}

// Environment is a set of clusters, and what runs on each of them.
type Environment struct {
	Name string
	// Contexts are those of the kubeconfig, in turn. With none, it is the current one.
	Contexts []string
	// ContextsLine is their line in the file.
	ContextsLine int
	Branch       string
	// After is the environment on which a commit must have been healthy, for Soak.
	After string
	Soak  time.Duration
	// Releases have the environment's keys laid over their own. Each comes after those that it needs.
	Releases []Release
}

// ContextsOrCurrent returns the contexts, or else one empty name, which stands for the kubeconfig's current context.
func (e Environment) ContextsOrCurrent() []string {
	if len(e.Contexts) == 0 {
		return []string{""}
	}
	return e.Contexts
}

// Release is one release, as one environment has it.
type Release struct {
	Name string
	// Line is that of the name in the file. It is for messages, and no part of the release's input.
	Line int `json:"-"`
	// Namespace is empty for the connection's default.
	Namespace string
	Needs     []string
	// Repair is false if a sync only reports drift.
	Repair bool
	Input  Input
	// The options have the file's defaults, and the checks and health rules of the files that it names.
	op.ChangeOptions
	op.ReleaseOptions
}

// Input says where a release's objects come from. It has Files, Kustomize or Chart. Paths are as the file has them.
type Input struct {
	// Dir is the folder of landfall.yaml, which the paths are relative to.
	Dir string `json:"-"`
	// Root is set if the file is not trusted. It is the repository's folder, and nothing outside it may be reached.
	Root string `json:"-"`

	Files        []string `json:"files,omitempty"`
	Recursive    bool     `json:"recursive,omitempty"`
	Kustomize    string   `json:"kustomize,omitempty"`
	AnyNamespace bool     `json:"anyNamespace,omitempty"`

	Chart      string   `json:"chart,omitempty"`
	Repo       string   `json:"repo,omitempty"`
	Version    string   `json:"version,omitempty"`
	PlainHTTP  bool     `json:"plainHttp,omitempty"`
	Values     []string `json:"values,omitempty"`
	Set        []string `json:"set,omitempty"`
	SetString  []string `json:"setString,omitempty"`
	SetJSON    []string `json:"setJson,omitempty"`
	SetFile    []string `json:"setFile,omitempty"`
	SetLiteral []string `json:"setLiteral,omitempty"`
}

// Apply returns the request that deploys the release, with the input that a [Loader] gave for it.
func (r Release) Apply(loaded op.Input) op.Apply {
	return op.Apply{Input: loaded, Release: r.Name, ChangeOptions: r.ChangeOptions, ReleaseOptions: r.ReleaseOptions}
}
