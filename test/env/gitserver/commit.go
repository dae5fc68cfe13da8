package gitserver

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// Author is the author of every commit.
const Author = "Test Author <author@example.com>"

// Deleted, as a file's content, removes the file or folder.
const Deleted = "\x00deleted"

const (
	linkMark      = "\x00link "
	submoduleMark = "\x00submodule "
)

// Link, as a file's content, makes it a symbolic link.
func Link(target string) string { return linkMark + target }

// Submodule, as a file's content, makes it a submodule at a commit.
func Submodule(commit string) string { return submoduleMark + commit }

// Environment returns the variables with which Git ignores the user's and the system's config.
func Environment() []string {
	return []string{
		"PATH=" + os.Getenv("PATH"), "LC_ALL=C", "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_TERMINAL_PROMPT=0",
		"GIT_AUTHOR_NAME=Test Author", "GIT_AUTHOR_EMAIL=author@example.com",
		"GIT_COMMITTER_NAME=Test Author", "GIT_COMMITTER_EMAIL=author@example.com",
	}
}

// Commit writes files, by their paths, on top of main and returns the commit's hash. Other files stay as they are.
func (s *Server) Commit(files map[string]string) string {
	s.t.Helper()
	return s.CommitTo("main", "Change the files", files)
}

// CommitTo is Commit for any branch. A branch that does not exist starts with no history; see Git for making one from another.
func (s *Server) CommitTo(branch, message string, files map[string]string) string {
	s.t.Helper()
	s.commits.Lock()
	defer s.commits.Unlock()
	var script strings.Builder
	fmt.Fprintf(&script, "commit refs/heads/%s\nmark :1\ncommitter %s now\ndata %d\n%s\n", branch, Author, len(message), message)
	if parent := s.Head(branch); parent != "" {
		fmt.Fprintf(&script, "from %s\n", parent)
	}
	for _, path := range slices.Sorted(maps.Keys(files)) {
		content := files[path]
		if target, isLink := strings.CutPrefix(content, linkMark); isLink {
			fmt.Fprintf(&script, "M 120000 inline %q\ndata %d\n%s\n", path, len(target), target)
		} else if commit, isSubmodule := strings.CutPrefix(content, submoduleMark); isSubmodule {
			fmt.Fprintf(&script, "M 160000 %s %q\n", commit, path)
		} else if content == Deleted {
			fmt.Fprintf(&script, "D %q\n", path)
		} else {
			fmt.Fprintf(&script, "M 100644 inline %q\ndata %d\n%s\n", path, len(content), content)
		}
	}
	return s.GitWithInput(script.String()+"\nget-mark :1\n", "fast-import", "--quiet", "--date-format=now")
}

// Head returns a branch's commit, or "" if there is no such branch.
func (s *Server) Head(branch string) string {
	s.t.Helper()
	// The pattern is a glob so that it does not match the branches under the name as well.
	last := len(branch) - 1
	return s.Git("for-each-ref", "--format=%(objectname)", "refs/heads/"+branch[:last]+"["+branch[last:]+"]")
}

// Git runs Git in the repository, as in Git("branch", "production", hash), and returns its output.
func (s *Server) Git(args ...string) string {
	s.t.Helper()
	return s.GitWithInput("", args...)
}

// GitWithInput is Git with a standard input.
func (s *Server) GitWithInput(input string, args ...string) string {
	s.t.Helper()
	var problems strings.Builder
	cmd := exec.Command(s.program, args...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stderr = s.Dir, Environment(), strings.NewReader(input), &problems
	output, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("git %s: %v\n%s", strings.Join(args, " "), err, &problems)
	}
	return strings.TrimSpace(string(output))
}
