package oci

import (
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/internal/source/tree"
)

// FuzzArchive checks that what is unpacked is within the limits, and that no link leads out.
func FuzzArchive(f *testing.F) {
	for _, seed := range [][]byte{archive("a/b", "b", "l", "-> a/b"), archive("a/top", "-> ..", "l", "-> a/top/.."), archive("../x", "x")} {
		f.Add(seed)
		f.Add(must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(seed))))))
	}
	f.Fuzz(func(t *testing.T, layer []byte) {
		limits := tree.Limits{Unpacked: 1 << 16, File: 1 << 10, Files: 20}
		writer := must(tree.NewWriter(limits))
		defer writer.Discard()
		_ = (&unpacker{writer: writer, limits: limits}).extract(t.Context(), bytes.NewReader(layer))
		files, err := writer.Finish(tree.Commit{})
		if err != nil {
			return
		}
		defer func() { _ = files.Close() }()
		_ = filepath.WalkDir(files.Dir, func(path string, entry fs.DirEntry, _ error) error {
			end, err := filepath.EvalSymlinks(path)
			if err == nil && !strings.HasPrefix(end+"/", files.Dir+"/") || entry.Type().IsRegular() && must(entry.Info()).Size() > limits.File {
				t.Errorf("%s is too large or leads to %s", path, end)
			}
			return nil
		})
	})
}

func FuzzReference(f *testing.F) {
	f.Add("example.com:5000/a/b:v1", "")
	f.Add("example.com/a@sha256:"+strings.Repeat("0", 64), "v1")
	f.Add("ada:pw@example.com/a", "v1")
	f.Fuzz(func(t *testing.T, rest, ref string) {
		parsed, err := parseReference("oci://"+rest, ref)
		if err == nil && (parsed.Validate() != nil || parsed.Reference == "" || ref != "" && parsed.Reference != ref) {
			t.Errorf("got %+v", parsed)
		}
	})
}
