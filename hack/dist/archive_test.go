package main

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"testing"
)

// Package install tries the tarball. Only Windows gets the zip file.
func TestZipFile(t *testing.T) {
	data, err := zipFile([]member{{"landfall.exe", 0o755, []byte("program")}, {"LICENSE", 0o644, []byte("terms")}})
	if err != nil {
		t.Fatal(err)
	}
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"landfall.exe": "program", "LICENSE": "terms"} {
		if got, err := fs.ReadFile(archive, name); string(got) != want {
			t.Errorf("%s holds %q, %v", name, got, err)
		}
	}
}
