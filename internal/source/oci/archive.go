package oci

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"syscall"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"

	"github.com/landfall-dev/landfall/internal/source/tree"
)

// unpacker writes an artifact's archives into one tree.
type unpacker struct {
	writer *tree.Writer
	limits tree.Limits
	// inflated counts what the writer does not see too: headers, and entries that are left out.
	inflated int64
	archive  io.Reader
}

func (u *unpacker) Read(p []byte) (int, error) {
	n, err := u.archive.Read(p)
	u.inflated += int64(n)
	if u.inflated > u.limits.Unpacked {
		return 0, tree.TooLarge("the unpacked source", u.limits.Unpacked)
	}
	return n, err
}

// addLayer reads a layer to its end even after an error, since only the digest tells a bad archive from a bad download.
func (u *unpacker) addLayer(ctx context.Context, layer ocispec.Descriptor, isArchive bool, body io.Reader) (err error) {
	verified := content.NewVerifyReader(body, layer)
	if isArchive {
		err = u.extract(ctx, verified)
	} else {
		err = u.writer.File(layer.Annotations[ocispec.AnnotationTitle], layer.Size, verified)
	}
	if _, err := io.Copy(io.Discard, verified); err != nil {
		return fmt.Errorf("the download was cut short: %w", err)
	}
	if verified.Verify() != nil {
		return fmt.Errorf("the layer %s does not match its digest", layer.Digest)
	}
	if _, isDisk := errors.AsType[syscall.Errno](err); isDisk || ctx.Err() != nil {
		return err
	}
	return tree.Invalid(err)
}

// extract unpacks a tar, with or without gzip.
func (u *unpacker) extract(ctx context.Context, layer io.Reader) error {
	buffered := bufio.NewReaderSize(layer, 32<<10)
	u.archive = buffered
	if start, _ := buffered.Peek(2); string(start) == "\x1f\x8b" {
		inflating, err := gzip.NewReader(buffered)
		if err != nil {
			return fmt.Errorf("cannot unpack the artifact: %w", err)
		}
		u.archive = inflating
	}
	entries := tar.NewReader(u)
	for ctx.Err() == nil {
		header, err := entries.Next()
		if err == io.EOF {
			return nil
		}
		// The writer judges paths, and its error names the entry.
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return fmt.Errorf("cannot unpack the artifact: %w", err)
		}
		switch header.Typeflag {
		case tar.TypeXGlobalHeader:
		case tar.TypeDir:
			err = u.writer.Folder(header.Name)
		case tar.TypeReg, tar.TypeGNUSparse:
			err = u.writer.File(header.Name, header.Size, entries)
		case tar.TypeSymlink:
			err = u.writer.Link(header.Name, header.Linkname)
		case tar.TypeLink:
			err = u.writer.Copy(header.Name, header.Linkname)
		default:
			err = u.writer.Unusable(header.Name, "is a device or a pipe")
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}
