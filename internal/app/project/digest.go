package project

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"path/filepath"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/base/filescope"
	"github.com/landfall-dev/landfall/internal/base/textfile"
	"github.com/landfall-dev/landfall/internal/source/chartfiles"
	"github.com/landfall-dev/landfall/internal/source/kustomize"
	"github.com/landfall-dev/landfall/manifest"
)

// Digest identifies what a release is made from: the files that it reads, as they are stored, and its options. What is
// remote counts by its address. Digest needs no key and no network, and does not depend on where the folder is.
//
// A file that the release names and that cannot be read is an error. One that only a kustomization or a chart names is
// left for [Loader.Load] to report.
func Digest(release Release) (string, error) {
	in := release.Input
	place, err := in.open()
	if err != nil {
		return "", err
	}
	defer place.Close()
	d := digester{place: place, hash: sha256.New()}
	if err := json.NewEncoder(d.hash).Encode(settingsOf(release)); err != nil {
		return "", err
	}
	var errs manifest.Errors
	note := func(path string, err error) {
		if err != nil {
			errs = append(errs, placed(path, err))
		}
	}
	for _, path := range place.paths(in.plainPaths()) {
		if !textfile.IsURL(path) {
			note(path, d.addPath(path, in.Recursive))
		}
	}
	if in.Kustomize != "" && !place.isRemoteKustomization(in.Kustomize) {
		note(place.path(in.Kustomize), d.addKustomization(place.path(in.Kustomize)))
	}
	if reference, isLocal := place.chart(in); in.Chart != "" && isLocal {
		note(reference, d.addChart(reference))
	}
	if len(errs) > 0 {
		return "", errs
	}
	return fmt.Sprintf("sha256:%x", d.hash.Sum(nil)), nil
}

// settings leave out what is empty, so that a new option does not change the digest of a release that lacks it.
type settings struct {
	Namespace string            `json:"namespace,omitempty"`
	Input     Input             `json:"input"`
	Change    op.ChangeOptions  `json:"change"`
	Release   op.ReleaseOptions `json:"release"`
}

// settingsOf keeps the options of the verdict too, since a release that failed by its checks must run again with new ones.
func settingsOf(release Release) settings {
	s := settings{Namespace: release.Namespace, Input: release.Input, Change: release.ChangeOptions, Release: release.ReleaseOptions}
	s.Change.DryRun = false
	s.Release.Message, s.Release.Commit, s.Release.Rerun, s.Release.Concurrency = "", "", false, 0
	return s
}

// No input that can be loaded is larger than these.
const (
	mostDigestBytes = 256 << 20
	mostDigestFiles = 200_000
)

var errTooLarge = errors.New("the input is too large")

type digester struct {
	place
	hash         hash.Hash
	bytes, files int64
	// charts are the folders that have been added, without links.
	charts map[string]bool
}

func (d *digester) admit(_ string, size int64) error {
	d.bytes, d.files = d.bytes+size, d.files+1
	if d.bytes > mostDigestBytes || d.files > mostDigestFiles {
		return errTooLarge
	}
	return nil
}

func (d *digester) addHeader(name string, size int64) {
	_, _ = fmt.Fprintf(d.hash, "%q %d\n", name, size)
}

func (d *digester) addContent(name string, data []byte) {
	d.addHeader(name, int64(len(data)))
	_, _ = d.hash.Write(data)
}

// addFile takes a name that is the same wherever the folder is.
func (d *digester) addFile(name, path string) error {
	info, err := d.Stat(path)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return errors.New("it is not a regular file")
	}
	if err := d.admit(name, info.Size()); err != nil {
		return err
	}
	file, err := d.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	d.addHeader(name, info.Size())
	_, err = io.CopyN(d.hash, file, info.Size())
	return err
}

func (d *digester) addPath(path string, recursive bool) error {
	if info, err := d.Stat(path); err != nil || !info.IsDir() {
		return d.addFile("", path)
	}
	defer d.addContent("end of folder", nil)
	return d.addManifests("", path, recursive)
}

// addManifests takes from a folder what [manifest.Reader] does.
func (d *digester) addManifests(name, dir string, recursive bool) error {
	entries, err := d.ReadDir(dir)
	for i := 0; err == nil && i < len(entries); i++ {
		entry := entries[i]
		inner, path := name+"/"+entry.Name(), filepath.Join(dir, entry.Name())
		switch {
		case entry.IsDir() && recursive:
			err = d.addManifests(inner, path, recursive)
		case !entry.IsDir() && textfile.IsManifest(entry.Name()):
			err = d.addFile(inner, path)
		case recursive:
			err = d.CheckNotHidden(path, entry)
		}
		if err != nil {
			return placed(path, err)
		}
	}
	return err
}

// placed names the file of an error, unless it has one.
func placed(path string, err error) *manifest.Error {
	if inputError, isPlaced := errors.AsType[*manifest.Error](err); isPlaced {
		return inputError
	}
	return &manifest.Error{File: path, Message: filescope.Reason(err).Error()}
}

// addKustomization needs no names, since the kustomizations hold them.
func (d *digester) addKustomization(dir string) error {
	if _, err := d.Stat(dir); err != nil {
		return err
	}
	for _, path := range kustomize.Scan(d.Scope, dir).Files {
		if d.addFile("", path) != nil {
			d.addContent("unreadable", nil)
		}
	}
	return nil
}

// addChart adds an archive, or a folder with its file:// dependencies.
func (d *digester) addChart(path string) error {
	if info, err := d.Stat(path); err != nil || !info.IsDir() {
		return d.addFile("", path)
	}
	folder, err := d.Resolve(path)
	if err != nil || d.charts[folder] {
		return err
	}
	if d.charts == nil {
		d.charts = map[string]bool{}
	}
	d.charts[folder] = true
	var dependencies []string
	take := func(name string, data []byte) error {
		d.addContent(name, data)
		if name == "Chart.yaml" || name == "requirements.yaml" {
			dependencies = append(dependencies, d.localDependencies(chartfiles.WithoutMark(data))...)
		}
		return nil
	}
	err = chartfiles.Folder{Path: path, Admit: d.admit, Take: take}.Walk(filescope.With(context.Background(), d.Scope))
	for _, dependency := range dependencies {
		if !filepath.IsAbs(dependency) {
			dependency = filepath.Join(path, dependency)
		}
		d.addContent("dependency", nil)
		if d.addChart(dependency) != nil {
			d.addContent("unreadable", nil)
		}
	}
	return err
}

func (d *digester) localDependencies(text []byte) (paths []string) {
	var metadata struct {
		Dependencies []struct {
			Repository string `json:"repository"`
		} `json:"dependencies"`
	}
	if !bytes.Contains(text, []byte("file:")) || d.WeighStrictly(string(text)) != nil || yaml.Unmarshal(text, &metadata) != nil {
		return nil
	}
	for _, dependency := range metadata.Dependencies {
		if path, isLocal := strings.CutPrefix(dependency.Repository, "file://"); isLocal {
			paths = append(paths, path)
		}
	}
	return paths
}
