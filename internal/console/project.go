package console

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/internal/agent/access"
	"github.com/landfall-dev/landfall/internal/app/project"
	"github.com/landfall-dev/landfall/internal/app/promote"
	"github.com/landfall-dev/landfall/kube"
)

const projectEvery = 2 * time.Second

// Project is the landfall.yaml of a local console, and the way to its clusters.
type Project struct {
	// File may be its folder. Unless IsNamed is set, the console has a project only while the file exists.
	File    string
	IsNamed bool
	Connect promote.Connect
	// Home is the console's own cluster.
	Home ClusterID
	// Flags make a command mean the same file and contexts as the console. ClusterFlags do that for an environment
	// without contexts.
	Flags, ClusterFlags []string
}

func (c *Console) hasProject() bool {
	p := c.options.Project
	if p == nil || !c.isLocal() {
		return false
	}
	_, err := os.Stat(p.File)
	return p.IsNamed || !errors.Is(err, fs.ErrNotExist)
}

// projectFile is the file as it is now, or its mistakes.
type projectFile struct {
	*project.Project
	mistakes []string
}

func (v *visit) readProject() (projectFile, error) {
	file := v.options.Project.File
	return observe(v, "project", poll(projectEvery, func(context.Context, *access.Caller) (projectFile, error) {
		read, err := project.Read(file)
		if err != nil {
			return projectFile{mistakes: strings.Split(err.Error(), "\n")}, nil
		}
		return projectFile{Project: read}, nil
	}))
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// command is a line for a POSIX shell. reached is the environment whose clusters the command connects to.
func (p *Project) command(reached project.Environment, verb, environment string) string {
	words := slices.Concat([]string{"landfall", verb, environment}, p.Flags)
	if len(reached.Contexts) == 0 {
		words = append(words, p.ClusterFlags...)
	}
	for i, word := range words {
		if !plainWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

// ClusterID tells clusters apart. The address alone does not: a cluster can have several, and a proxy can serve several at one.
type ClusterID struct {
	address string
	// uid is that of the namespace kube-system, or empty if that may not be read.
	uid types.UID
}

// Identify makes one request, which may fail.
func Identify(ctx context.Context, cluster *kube.Cluster) ClusterID {
	config := cluster.Config()
	id := ClusterID{address: strings.TrimSuffix(config.Host, "/") + " " + config.ServerName}
	if system, err := kube.Get[corev1.Namespace](ctx, cluster, "", "kube-system"); err == nil {
		id.uid = system.UID
	}
	return id
}

func (id ClusterID) is(other ClusterID) bool {
	if id.uid != "" && other.uid != "" {
		return id.uid == other.uid
	}
	return id.address == other.address
}
