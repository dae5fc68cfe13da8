package confined

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/landfall-dev/landfall/chart"
	"github.com/landfall-dev/landfall/helm"
	"github.com/landfall-dev/landfall/internal/base/valuecount"
	"github.com/landfall-dev/landfall/internal/k8s/helmvalues"
	"github.com/landfall-dev/landfall/kube"
)

// Packed is the JSON form of a [chart.Chart], with its archive still closed. It is as secret as the values.
type Packed struct {
	Archive []byte          `json:"archive"`
	Values  json.RawMessage `json:"values,omitempty"`
	Origins json.RawMessage `json:"origins,omitempty"`
}

// Pack takes a chart from [chart.Load].
func Pack(renderer helm.Renderer) (packed Packed, err error) {
	loaded, isChart := renderer.(*chart.Chart)
	if !isChart {
		return packed, fmt.Errorf("%w: a %T cannot be sent", kube.ErrInvalid, renderer)
	}
	text, err := loaded.MarshalJSON()
	if err == nil {
		err = json.Unmarshal(text, &packed)
	}
	return packed, err
}

// unpack is for the child alone, since an archive can unpack to far more than its size.
func (p Packed) unpack() (*chart.Chart, error) {
	text, err := json.Marshal(p)
	if err != nil {
		return nil, err
	}
	var loaded chart.Chart
	return &loaded, loaded.UnmarshalJSON(text)
}

// DecodeValues holds the values to their limits, and returns them.
func (p Packed) DecodeValues() (map[string]any, error) {
	switch {
	case valuecount.JSON(p.Values) > mostValues:
		return nil, fmt.Errorf("%w: the chart is given more than %d values", kube.ErrInvalid, mostValues)
	case nestsTooDeep(p.Values) || nestsTooDeep(p.Origins):
		return nil, fmt.Errorf("%w: the chart's values nest deeper than %d levels", kube.ErrInvalid, mostDepth)
	}
	values, err := helmvalues.Decode(p.Values)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", kube.ErrInvalid, err)
	}
	return values, nil
}

// nestsTooDeep finds valid JSON that might not be read back from within a stored job. The parser gives up at a fixed
// depth, so it is made to start part of the way down.
func nestsTooDeep(text []byte) bool {
	const spare = 10_000 - mostDepth
	return !json.Valid(slices.Concat(bytes.Repeat([]byte("["), spare), text, bytes.Repeat([]byte("]"), spare)))
}
