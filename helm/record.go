package helm

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/landfall-dev/landfall/internal/base/valuecount"
)

// maxRecordBytes keeps a crafted record from exhausting memory. A real one is at most 1 MiB before it is unpacked.
const maxRecordBytes = 64 << 20

// maxRecordValues does the same for its JSON, and for the YAML inside that, since each value takes far more room than its text.
const maxRecordValues = 1_000_000

var errTooManyValues = fmt.Errorf("it has more values than the limit of %d", maxRecordValues)

// record is the part of Helm's JSON that is read.
type record struct {
	Namespace string `json:"namespace"`
	Info      struct {
		FirstDeployed timestamp `json:"first_deployed"`
		LastDeployed  timestamp `json:"last_deployed"`
		Description   string    `json:"description"`
		Notes         string    `json:"notes"`
		Status        Status    `json:"status"`
	} `json:"info"`
	Chart struct {
		Metadata Chart `json:"metadata"`
		Files    []struct {
			Name string `json:"name"`
			Data string `json:"data"`
		} `json:"files"`
	} `json:"chart"`
	Config   json.RawMessage `json:"config"`
	Manifest string          `json:"manifest"`
	Hooks    []struct {
		Name     string   `json:"name"`
		Kind     string   `json:"kind"`
		Manifest string   `json:"manifest"`
		Events   []string `json:"events"`
		LastRun  struct {
			Started timestamp `json:"started_at"`
			Phase   string    `json:"phase"`
		} `json:"last_run"`
	} `json:"hooks"`
}

// timestamp is lenient because Helm 3 writes a zero time as "".
type timestamp string

func (t timestamp) time() time.Time {
	parsed, _ := time.Parse(time.RFC3339Nano, string(t))
	return parsed
}

// decode unpacks a stored record. It never wraps a parser's error, which could quote the record.
func decode(stored []byte) (*record, error) {
	if len(stored) == 0 {
		return nil, errors.New(`its key "release" is missing or empty`)
	}
	data, err := base64.StdEncoding.AppendDecode(nil, stored)
	if err != nil {
		return nil, errors.New("it is not base64")
	}
	if bytes.HasPrefix(data, []byte{0x1f, 0x8b}) {
		data, err = unpack(data)
		if err != nil {
			return nil, err
		}
	}
	if valuecount.JSON(data) > maxRecordValues {
		return nil, errTooManyValues
	}
	var r record
	if json.Unmarshal(data, &r) != nil || r.Info.Status == "" {
		return nil, errors.New("it is not the JSON of a release")
	}
	if valuecount.YAML(r.Manifest)+valuecount.YAML(r.hookManifests())+valuecount.YAML(r.crds()) > maxRecordValues {
		return nil, errTooManyValues
	}
	return &r, nil
}

func unpack(packed []byte) ([]byte, error) {
	var data []byte
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err == nil {
		data, err = io.ReadAll(io.LimitReader(reader, maxRecordBytes+1))
	}
	switch {
	case err != nil:
		return nil, errors.New("its gzip data is cut short or corrupt")
	case len(data) > maxRecordBytes:
		return nil, fmt.Errorf("it unpacks to more than the limit of %d MiB", maxRecordBytes>>20)
	}
	return data, nil
}
