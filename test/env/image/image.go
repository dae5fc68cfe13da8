// Package image builds the agent's container image, with no container engine and no base image.
package image

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// User is the image's user and group. It is a number, so that the kubelet can tell that it is not root.
const User = 65532

// Build returns an image of a static Linux binary, and of the certificates in the file roots if one is named.
// The same files give the same digest.
func Build(binary, roots string) (v1.Image, error) {
	architecture, err := architectureOf(binary)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", binary, err)
	}
	var archive bytes.Buffer
	files := tar.NewWriter(&archive)
	err = errors.Join(
		files.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: "state/", Mode: 0o700, Uid: User, Gid: User}),
		addFile(files, "landfall", binary, 0o755),
	)
	if roots != "" {
		err = errors.Join(err, addFile(files, "etc/ssl/certs/ca-certificates.crt", roots, 0o644))
	}
	if err := errors.Join(err, files.Close()); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive.Bytes())), nil }
	layer, err := tarball.LayerFromOpener(open, tarball.WithCompressedCaching)
	if err != nil {
		return nil, err
	}
	base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: architecture, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			User:       fmt.Sprintf("%d:%[1]d", User),
			Entrypoint: []string{"/landfall"},
			Cmd:        []string{"agent", "--listen=:8443", "--state=/state"},
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layer)
}

func architectureOf(binary string) (string, error) {
	file, err := elf.Open(binary)
	if err != nil {
		return "", fmt.Errorf("not a Linux program: %w", err)
	}
	defer func() { _ = file.Close() }()
	if slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		return "", errors.New("it needs shared libraries; build it with CGO_ENABLED=0")
	}
	architecture, known := map[elf.Machine]string{elf.EM_X86_64: "amd64", elf.EM_AARCH64: "arm64"}[file.Machine]
	if !known {
		return "", fmt.Errorf("it is for %s; want amd64 or arm64", file.Machine)
	}
	return architecture, nil
}

func addFile(files *tar.Writer, name, source string, mode int64) error {
	content, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	if err := files.WriteHeader(&tar.Header{Name: name, Mode: mode, Size: int64(len(content))}); err != nil {
		return err
	}
	_, err = files.Write(content)
	return err
}
