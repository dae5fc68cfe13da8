package sandbox

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

var appImages = []string{"lab/app:v1", "lab/app:v2", "lab/app:v3"}

// serveRegistry serves one in-memory registry to the machine, and at the same address to the node.
func serveRegistry(ctx context.Context, outside net.Listener, app v1.Image) error {
	address := outside.Addr().String()
	inside, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	handler := NewRegistry()
	for _, listener := range []net.Listener{inside, outside} {
		go func() { log.Fatal(http.Serve(listener, handler)) }()
	}
	for _, tag := range appImages {
		if err := push(ctx, address+"/"+tag, app); err != nil {
			return err
		}
	}
	return nil
}

// busyboxImage builds an image whose default command sleeps, and ends at once on SIGTERM.
func busyboxImage(busybox string) (v1.Image, error) {
	files, err := busyboxFiles(busybox)
	if err != nil {
		return nil, err
	}
	layer, err := layerOf(files)
	if err != nil {
		return nil, err
	}
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: runtime.GOARCH, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{Env: []string{"PATH=/bin"}, Cmd: []string{"sh", "-c", "trap 'exit 0' TERM; sleep 2147483647 & wait"}},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(image, layer)
}

// webImages returns the test app's images by name. They have busybox too, and differ only in the variable VERSION.
func webImages(busybox v1.Image, testApp string) (map[string]v1.Image, error) {
	program, err := os.ReadFile(testApp)
	if err != nil {
		return nil, err
	}
	var files bytes.Buffer
	archive := tar.NewWriter(&files)
	if err := archive.WriteHeader(&tar.Header{Name: "bin/web", Mode: 0o755, Size: int64(len(program))}); err != nil {
		return nil, err
	}
	if _, err := archive.Write(program); err != nil {
		return nil, err
	}
	if err := archive.Close(); err != nil {
		return nil, err
	}
	layer, err := layerOf(files.Bytes())
	if err != nil {
		return nil, err
	}
	base, err := mutate.AppendLayers(busybox, layer)
	if err != nil {
		return nil, err
	}
	images := map[string]v1.Image{}
	for _, version := range []string{"v1", "v2", "v3"} {
		images["lab/web:"+version], err = mutate.Config(base, v1.Config{Env: []string{"PATH=/bin", "VERSION=" + version}, Cmd: []string{"web"}})
		if err != nil {
			return nil, err
		}
	}
	return images, nil
}

// layerOf does not compress the archive: every start would pay for that, and the layer never leaves the machine.
func layerOf(archive []byte) (v1.Layer, error) {
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive)), nil }
	return tarball.LayerFromOpener(open, tarball.WithCompressionLevel(gzip.NoCompression), tarball.WithCompressedCaching)
}

func busyboxFiles(busybox string) ([]byte, error) {
	program, err := os.ReadFile(busybox)
	if err != nil {
		return nil, err
	}
	applets, err := exec.Command(busybox, "--list").Output()
	if err != nil {
		return nil, err
	}
	headers := []tar.Header{
		{Typeflag: tar.TypeDir, Name: "bin/", Mode: 0o755},
		{Typeflag: tar.TypeDir, Name: "etc/", Mode: 0o755},
		{Typeflag: tar.TypeDir, Name: "tmp/", Mode: 0o1777},
		{Typeflag: tar.TypeReg, Name: "bin/busybox", Mode: 0o755, Size: int64(len(program))},
	}
	for applet := range strings.FieldsSeq(string(applets)) {
		if applet != "busybox" {
			headers = append(headers, tar.Header{Typeflag: tar.TypeSymlink, Name: "bin/" + applet, Linkname: "busybox", Mode: 0o777})
		}
	}
	var files bytes.Buffer
	archive := tar.NewWriter(&files)
	for _, header := range headers {
		if err := archive.WriteHeader(&header); err != nil {
			return nil, err
		}
		if _, err := archive.Write(program[:header.Size]); err != nil {
			return nil, err
		}
	}
	err = archive.Close()
	return files.Bytes(), err
}
