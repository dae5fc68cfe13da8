package chart

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strconv"
	"strings"

	"helm.sh/helm/v4/pkg/strvals"

	"github.com/landfall-dev/landfall/internal/base/filescope"
	"github.com/landfall-dev/landfall/internal/base/interrupt"
	"github.com/landfall-dev/landfall/internal/base/smallfile"
	"github.com/landfall-dev/landfall/internal/base/textfile"
	"github.com/landfall-dev/landfall/internal/k8s/helmvalues"
	"github.com/landfall-dev/landfall/internal/source/chartfiles"
	"github.com/landfall-dev/landfall/manifest"
)

// maxDownloadedValues holds a values file at a URL to the limit of one on disk.
const maxDownloadedValues = 4 << 20

// valuesReader lays each source of values over the earlier ones.
type valuesReader struct {
	scope   *filescope.Scope
	stdin   io.Reader
	values  map[string]any
	origins []origin
	errors  manifest.Errors
}

// readValues merges the values in Helm's order, and notes where each was written.
func readValues(ctx context.Context, given Values) (map[string]any, []origin, error) {
	r := valuesReader{scope: filescope.From(ctx), stdin: given.Stdin, values: map[string]any{}}
	if r.stdin == nil {
		r.stdin = os.Stdin
	}
	for _, path := range given.Files {
		r.addFile(ctx, path)
	}
	r.addFlags("--set-json", given.SetJSON, setJSON, "expected a JSON object, or key=JSON; a JSON string needs double quotes")
	const pairs = `expected key=value; write a comma in a value as \, or use --set-literal`
	r.addFlags("--set", given.Set, strvals.ParseInto, pairs)
	r.addFlags("--set-string", given.SetString, strvals.ParseIntoString, pairs)
	r.addFlags("--set-file", given.SetFile, r.fileSetter(ctx), "expected key=path")
	r.addFlags("--set-literal", given.SetLiteral, strvals.ParseLiteralInto, "expected key=value")
	if ctx.Err() != nil {
		return nil, nil, ctx.Err()
	}
	if len(r.errors) > 0 {
		return nil, nil, r.errors
	}
	return r.values, r.origins, nil
}

func (r *valuesReader) addFile(ctx context.Context, path string) {
	raw, failure := r.read(ctx, path)
	if failure == nil && textfile.IsURL(path) && textfile.IsWebPage(raw) {
		failure = &manifest.Error{File: nameOfFile(path), Message: "the server sent a web page, not values; use the address of the raw file"}
	}
	if failure != nil {
		r.errors = append(r.errors, failure)
		return
	}
	values, origins, failure := parseValues(r.scope, nameOfFile(path), raw)
	if failure == nil {
		failure = checkDecrypted(nameOfFile(path), values)
	}
	if failure != nil {
		r.errors = append(r.errors, failure)
		return
	}
	r.values, r.origins = helmvalues.Merge(r.values, values), append(r.origins, origins...)
}

func nameOfFile(path string) string {
	switch {
	case path == "-":
		return "stdin"
	case textfile.IsURL(path):
		return textfile.URLName(path)
	}
	return path
}

func (r *valuesReader) read(ctx context.Context, path string) (string, *manifest.Error) {
	raw, err := interrupt.Run(ctx, func() (string, error) {
		switch {
		case r.scope.IsConfined():
			// Whatever the path looks like, it can only be a file.
		case textfile.IsURL(path):
			return textfile.Download(ctx, path, maxDownloadedValues)
		case path == "-":
			data, err := smallfile.ReadAll(r.stdin)
			return string(data), err
		}
		data, err := r.scope.ReadSmall(path)
		return string(data), err
	})
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if errors.Is(err, textfile.ErrTooLarge) {
		err = fmt.Errorf("it is larger than the limit of %d MiB", maxDownloadedValues>>20)
	}
	if err != nil {
		return "", &manifest.Error{File: nameOfFile(path), Message: "cannot be read: " + err.Error()}
	}
	return raw, nil
}

// A setter writes the values of one argument of a flag into a map.
type setter func(argument string, into map[string]any) error

var firstKey = regexp.MustCompile(`^[\w.\\/\[\]-]+=`)

// addFlags leaves the parser's words out of its errors. They quote what follows a comma, which may be half a password.
func (r *valuesReader) addFlags(flag string, arguments []string, set setter, expected string) {
	for _, argument := range arguments {
		if err := r.scope.Count(indexBytes(argument)); err != nil {
			r.errors = append(r.errors, unusable(flag, err))
			return
		}
		alone := map[string]any{}
		err := set(argument, alone)
		message := expected
		if err == nil {
			err = set(argument, r.values)
			message = "the key goes through an earlier value that is not a map or a list"
		}
		if err == nil {
			r.origins = append(r.origins, origin{Name: flag, Root: keysOf(alone, nil)})
			continue
		}
		if unreadable, ok := errors.AsType[*manifest.Error](err); ok {
			message = unreadable.Error()
		} else if strings.Contains(err.Error(), "maximum supported") {
			message = fmt.Sprintf("a key may have up to %d parts, and an index may be up to %d", strvals.MaxNestedNameLevel, strvals.MaxIndex)
		}
		key := strings.TrimSuffix(firstKey.FindString(argument), "=")
		r.errors = append(r.errors, &manifest.Error{File: strings.TrimSpace(flag + " " + key), Field: key, Message: message})
	}
}

var listIndex = regexp.MustCompile(`\[\+?(\d+)\]`)

// indexBytes is about what the lists of an argument take, since a[60000]=x makes one with that many items.
func indexBytes(argument string) (size int64) {
	for _, match := range listIndex.FindAllStringSubmatch(argument, -1) {
		index, _ := strconv.Atoi(match[1])
		size += 256 * int64(min(index, strvals.MaxIndex))
	}
	return size
}

func setJSON(argument string, into map[string]any) error {
	if !strings.HasPrefix(strings.TrimSpace(argument), "{") {
		return strvals.ParseJSON(argument, into)
	}
	var object map[string]any
	if err := json.Unmarshal([]byte(argument), &object); err != nil {
		return err
	}
	for key, value := range helmvalues.Merge(into, object) {
		into[key] = value
	}
	return nil
}

// fileSetter keeps a file's bytes as they are. It reads each file once, since a pipe has nothing for a second reader.
func (r *valuesReader) fileSetter(ctx context.Context) setter {
	contents := map[string]string{}
	return func(argument string, into map[string]any) error {
		return strvals.ParseIntoFile(argument, into, func(name []rune) (any, error) {
			path := string(name)
			if beside := chartfiles.From(ctx).Beside; beside != nil {
				path = beside(path)
			}
			if _, known := contents[path]; !known {
				raw, failure := r.read(ctx, path)
				if failure != nil {
					return nil, failure
				}
				plain, err := r.scope.Content(nameOfFile(path), raw)
				if err != nil {
					return nil, unusable(nameOfFile(path), err)
				}
				contents[path] = plain
			}
			return contents[path], nil
		})
	}
}
