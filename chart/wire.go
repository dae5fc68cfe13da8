package chart

import (
	"encoding/json"
	"unicode/utf8"

	"github.com/landfall-dev/landfall/internal/k8s/helmvalues"
	"github.com/landfall-dev/landfall/manifest"
)

// wireChart is how a chart travels to an agent. Only the archive is required.
type wireChart struct {
	Archive []byte          `json:"archive"`
	Values  json.RawMessage `json:"values,omitempty"`
	Origins []origin        `json:"origins,omitempty"`
}

// MarshalJSON writes {"archive": a .tgz in base64, "values": {…}, "origins": the file and line of each key}.
// The result is as secret as the values.
func (c *Chart) MarshalJSON() ([]byte, error) {
	var errs manifest.Errors
	eachString(c.values, nil, func(path []string, text string) {
		if !utf8.ValidString(text) {
			file, line := lastToSet(c.origins, path)
			field := keyName(c.values, path)
			errs = append(errs, &manifest.Error{File: file, Line: line, Field: field, Message: field + " is not UTF-8 text, so it cannot be sent"})
		}
	})
	if len(errs) > 0 {
		return nil, errs
	}
	archive, err := pack(c.chart)
	if err != nil {
		return nil, err
	}
	values, err := helmvalues.Encode(c.values)
	if err != nil {
		return nil, err
	}
	return json.Marshal(wireChart{Archive: archive, Values: values, Origins: c.origins})
}

// UnmarshalJSON reads what MarshalJSON wrote. The chart is then confined: its templates and its schema can read no file
// and no environment variable, and reach no address but the cluster that is given to Render.
func (c *Chart) UnmarshalJSON(text []byte) error {
	var wire wireChart
	if json.Unmarshal(text, &wire) != nil || len(wire.Archive) == 0 {
		return manifest.Errors{{Message: `a chart must be {"archive": a .tgz in base64, "values": an object}`}}
	}
	values, err := helmvalues.Decode(wire.Values)
	if err != nil {
		return manifest.Errors{{Message: err.Error()}}
	}
	if values == nil {
		values = map[string]any{}
	}
	unpacked, err := unpack(wire.Archive)
	if err == nil {
		err = checkComplete(unpacked)
	}
	if err != nil {
		return err
	}
	// A caller that gives no origins has written the values in this JSON.
	if len(wire.Origins) == 0 {
		wire.Origins = []origin{{Name: "values", Root: keysOf(values, nil)}}
	}
	*c = Chart{chart: unpacked, digest: digestOf(unpacked), values: values, origins: wire.Origins, confined: true, crds: &crdCache{}}
	return nil
}
