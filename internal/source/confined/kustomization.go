package confined

import (
	"context"
	"errors"
	"fmt"
	"io"
	"syscall"

	"github.com/landfall-dev/landfall/internal/base/filescope"
	"github.com/landfall-dev/landfall/internal/source/kustomize"
	"github.com/landfall-dev/landfall/manifest"
)

// Build is [kustomize.BuildIn] for a confined scope. Kustomize cannot be kept from running git, a few replacements can
// take all memory, and its schema is global. So it runs in a process that can only ask this one for files.
func (p *Pool) Build(ctx context.Context, owner string, scope *filescope.Scope, dir string) ([]manifest.Object, error) {
	sources := kustomize.Scan(scope, dir)
	if len(sources.Refusals) > 0 {
		return nil, sources.Refusals
	}
	// To wait for room during the build would keep the pool from those who have it, and count as the build's time.
	if err := scope.Reserve(); err != nil {
		return nil, err
	}
	files := &fileServer{scope: scope, named: map[string]bool{}}
	for _, path := range sources.Files {
		if resolved, err := scope.Resolve(path); err == nil {
			files.named[resolved] = true
		}
	}
	r, err := p.run(ctx, owner, &reader{files: files}, order{Build: &buildOrder{Dir: dir, HasSchema: sources.HasSchema}})
	// Kustomize passes over some errors, and rewords the rest.
	if files.refusal != nil {
		return nil, manifest.Errors{files.refusal}
	}
	if err != nil {
		return nil, err
	}
	if err := scope.Weigh(string(r.Built)); err != nil {
		return nil, manifest.Errors{{File: dir, Message: err.Error()}}
	}
	return kustomize.Parse(dir, r.Built)
}

// fileServer answers a child's questions about files.
type fileServer struct {
	scope *filescope.Scope
	// named are the files that the release's digest covers, without links. A change to any other would never be deployed.
	named map[string]bool
	// refusal is the first file that is there, and cannot be used.
	refusal *manifest.Error
}

func (s *fileServer) answer(q fileQuestion) answer {
	if s == nil {
		return answer{Outage: "a chart can read no file"}
	}
	a, err := s.look(q)
	if err != nil {
		return answer{Outage: fmt.Sprintf("%s: %v", q.Path, filescope.Reason(err))}
	}
	return a
}

func (s *fileServer) look(q fileQuestion) (answer, error) {
	info, err := s.scope.Stat(q.Path)
	switch {
	case errors.Is(err, syscall.ELOOP):
		// A link to itself stands for what the source could not fetch. Kustomize would call a kustomization missing.
		return answer{}, s.refuse(q.Path, err)
	case err != nil:
		return answer{}, err
	case !q.Read:
		resolved, err := s.scope.Resolve(q.Path)
		return answer{Body: []byte(resolved), IsDir: info.IsDir()}, err
	case info.IsDir():
		return answer{}, errors.New("it is a folder")
	}
	text, err := s.read(q.Path)
	return answer{Body: []byte(text)}, s.refuse(q.Path, err)
}

// refuse keeps the first error that is not nil, and returns the given one.
func (s *fileServer) refuse(path string, err error) error {
	if err != nil && s.refusal == nil && !errors.As(err, &s.refusal) {
		s.refusal = &manifest.Error{File: path, Message: filescope.Reason(err).Error()}
	}
	return err
}

func (s *fileServer) read(path string) (string, error) {
	if resolved, err := s.scope.Resolve(path); err == nil && !s.named[resolved] {
		return "", errors.New("a sync cannot tell when it changes, since its path is encrypted or patched in; write the path in plain text")
	}
	file, err := s.scope.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(file)
	if err != nil {
		return "", err
	}
	return s.scope.Content(path, string(data))
}

// Resolve implements [kustomize.Files].
func (p *pipe) Resolve(path string) (resolved string, isDir bool, err error) {
	a, err := p.ask(question{File: &fileQuestion{Path: path}})
	return string(a.Body), a.IsDir, err
}

// Read implements [kustomize.Files].
func (p *pipe) Read(path string) ([]byte, error) {
	a, err := p.ask(question{File: &fileQuestion{Path: path, Read: true}})
	return a.Body, err
}
