package check

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/landfall-dev/landfall/kube"
)

func (c Check) prometheusName() string {
	return proxyName(c.url.Scheme, c.Service.Name, cmp.Or(c.port, c.defaultPort()))
}

// AskPrometheus runs the query once for these pods, as of a time. The zero time is now.
func (c Check) AskPrometheus(ctx context.Context, cluster *kube.Cluster, pods []string, at time.Time) Answer {
	// An empty expression would match every series that has no pod.
	if c.UsesPods() && len(pods) == 0 {
		return Answer{Outcome: Lost, Summary: "has no pod to put in place of $pods"}
	}
	answer, err := c.sendQuery(ctx, cluster, pods, at)
	if err != nil {
		return c.cannotAsk(err.Error())
	}
	return c.readResult(answer)
}

func (c Check) sendQuery(ctx context.Context, cluster *kube.Cluster, pods []string, at time.Time) (reply, error) {
	location := c.url.JoinPath("api/v1/query")
	parameters := url.Values{"query": {c.queryFor(pods)}}
	if !at.IsZero() {
		parameters.Set("time", at.UTC().Format(time.RFC3339))
	}
	location.RawQuery = parameters.Encode()
	request := proxied{
		resource: "services", namespace: c.Service.Namespace, name: c.prometheusName(), location: location,
		timeout: queryTimeout, wantsGoodBody: true,
	}
	return request.send(ctx, cluster)
}

func (c Check) cannotAsk(why string) Answer {
	return Answer{Outcome: Lost, Summary: "could not be asked of " + c.url.String(), Text: why}
}

// queryResponse is the envelope of Prometheus's HTTP API.
type queryResponse struct {
	Status    string `json:"status"`
	ErrorType string `json:"errorType"`
	Error     string `json:"error"`
	Data      struct {
		ResultType string          `json:"resultType"`
		Result     json.RawMessage `json:"result"`
	} `json:"data"`
}

// sample is one series of an instant vector. Value holds the time, and then the number as a string.
type sample struct {
	Metric map[string]string  `json:"metric"`
	Value  [2]json.RawMessage `json:"value"`
}

func (c Check) readResult(answer reply) Answer {
	samples, failure := c.readSamples(answer)
	if failure != nil {
		return *failure
	}
	return c.compare(samples)
}

// readSamples returns an answer only if there are no samples to read. It quotes no body that is not Prometheus's,
// because the Secrets of whatever else answered are not known.
func (c Check) readSamples(answer reply) ([]sample, *Answer) {
	var response queryResponse
	err := json.Unmarshal(answer.body, &response)
	switch {
	case len(answer.body) == mostBodyBytes:
		return nil, &Answer{Outcome: Invalid, Summary: "returns too many series; aggregate them, as with max() or sum()"}
	case err == nil && response.ErrorType == "bad_data":
		return nil, &Answer{Outcome: Invalid, Summary: "was refused by Prometheus", Text: response.Error}
	case err == nil && response.ErrorType != "":
		return nil, new(c.cannotAsk(response.Error))
	case err != nil || !answer.isGood() || response.Status != "success":
		return nil, new(c.cannotAsk("it " + answer.summary() + ", with no result of a query"))
	}
	samples := make([]sample, 1)
	switch response.Data.ResultType {
	case "scalar":
		err = json.Unmarshal(response.Data.Result, &samples[0].Value)
	case "vector":
		err = json.Unmarshal(response.Data.Result, &samples)
	default:
		return nil, &Answer{Outcome: Invalid, Summary: fmt.Sprintf("returns a %s, and not one number for each series", response.Data.ResultType)}
	}
	if err != nil {
		return nil, new(c.cannotAsk("its result cannot be read: " + err.Error()))
	}
	return samples, nil
}

// compare is Good only if every series has a number within the bounds.
func (c Check) compare(samples []sample) Answer {
	if len(samples) == 0 {
		return Answer{Outcome: NoData, Summary: "has no data", IsEmpty: true}
	}
	result := Answer{Outcome: Good, Summary: fmt.Sprintf("is within bounds for all %d series", len(samples))}
	for _, s := range samples {
		value := s.number()
		switch {
		case c.Max != nil && value > *c.Max:
			return Answer{Outcome: Bad, Summary: fmt.Sprintf("is %s, above its max of %s", format(value), format(*c.Max)), Text: s.labels()}
		case c.Min != nil && value < *c.Min:
			return Answer{Outcome: Bad, Summary: fmt.Sprintf("is %s, below its min of %s", format(value), format(*c.Min)), Text: s.labels()}
		case math.IsNaN(value):
			result = Answer{Outcome: NoData, Summary: "has no data: it is not a number, as when 0 is divided by 0", Text: s.labels()}
		case len(samples) == 1:
			result.Summary = "is " + format(value)
		}
	}
	return result
}

// number is NaN for a series without one, such as a native histogram.
func (s sample) number() float64 {
	value, err := strconv.ParseFloat(strings.Trim(string(s.Value[1]), `"`), 64)
	if err != nil {
		return math.NaN()
	}
	return value
}

func (s sample) labels() string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(s.Metric)) {
		if name != "__name__" {
			pairs = append(pairs, fmt.Sprintf("%s=%q", name, s.Metric[name]))
		}
	}
	return strings.Join(pairs, ", ")
}

func format(value float64) string { return strconv.FormatFloat(value, 'g', 10, 64) }
