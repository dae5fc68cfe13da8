package chart

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/opencontainers/go-digest"
)

// digestCache is a folder of downloads, each named by its digest. The empty one keeps nothing.
type digestCache string

func userCache() digestCache {
	root, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return digestCache(filepath.Join(root, "landfall", "charts"))
}

// fetch returns the content that has a digest, and downloads it unless the cache has an intact copy.
func (c digestCache) fetch(stated digest.Digest, download func() ([]byte, error)) ([]byte, error) {
	if stated.Validate() != nil {
		return nil, fmt.Errorf("%q is not a valid digest", stated)
	}
	data, err := c.read(stated)
	if err == nil && stated.Algorithm().FromBytes(data) == stated {
		return data, nil
	}
	data, err = download()
	if err != nil {
		return nil, err
	}
	actual := stated.Algorithm().FromBytes(data)
	if actual != stated {
		return nil, fmt.Errorf("the download has the digest %s, and should have %s", actual, stated)
	}
	c.keep(stated, data)
	return data, nil
}

func (c digestCache) path(name digest.Digest) string {
	return filepath.Join(string(c), name.Algorithm().String()+"-"+name.Encoded())
}

func (c digestCache) read(name digest.Digest) ([]byte, error) {
	if c == "" {
		return nil, os.ErrNotExist
	}
	file, err := os.Open(c.path(name))
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return readUpTo(file, maxChartBytes)
}

// keep reports no failure, since the only cost of one is another download.
func (c digestCache) keep(name digest.Digest, data []byte) {
	if c == "" || os.MkdirAll(string(c), 0o700) != nil {
		return
	}
	file, err := os.CreateTemp(string(c), ".partial-")
	if err != nil {
		return
	}
	_, err = file.Write(data)
	if errors.Join(err, file.Close()) != nil || os.Rename(file.Name(), c.path(name)) != nil {
		_ = os.Remove(file.Name())
	}
}
