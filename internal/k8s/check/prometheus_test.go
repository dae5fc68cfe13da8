package check

import (
	"strings"
	"testing"
	"time"
)

func TestPodsAreAnExactPattern(t *testing.T) {
	c := parse(t, Spec{Prometheus: "http://p:9090", Query: `a{pod=~"$pods"} / b{pod=~"${pods}", x="$podsy"}`, Max: new(1.0)})
	const want = `a{pod=~"web-1|web[.]2"} / b{pod=~"web-1|web[.]2", x="$podsy"}`
	if got := c.queryFor([]string{"web-1", "web.2"}); got != want {
		t.Errorf("%s, want %s", got, want)
	}
	if got := c.AskPrometheus(t.Context(), nil, nil, time.Time{}); got.Outcome != Lost {
		t.Errorf("a query about no pods gave %+v", got)
	}
}

func TestOnlyNumbersWithinTheBoundsAreGood(t *testing.T) {
	c := parse(t, Spec{Prometheus: "http://p:9090", Query: "q", Min: new(1.0), Max: new(100.0)})
	result := func(kind, result string) string {
		return `{"status": "success", "data": {"resultType": "` + kind + `", "result": ` + result + `}}`
	}
	vector := func(values ...string) string {
		for i, value := range values {
			values[i] = `{"metric": {"__name__": "q", "pod": "p` + value + `"}, "value": [1.5, "` + value + `"]}`
		}
		return result("vector", "["+strings.Join(values, ",")+"]")
	}
	for _, test := range []struct {
		status  int
		body    string
		outcome Outcome
		says    string
	}{
		{200, vector("1", "100"), Good, "all 2 series"},
		{200, result("scalar", `[1.5, "7"]`), Good, "is 7"},
		{200, vector("5", "100.5"), Bad, `is 100.5, above its max of 100: pod="p100.5"`},
		{200, vector("NaN", "0"), Bad, "is 0, below its min of 1"},
		{200, vector("+Inf"), Bad, "above its max"},
		{200, vector(), NoData, "has no data"},
		{200, result("vector", "null"), NoData, "has no data"},
		{200, vector("NaN", "5"), NoData, "not a number"},
		{200, result("vector", `[{"metric": {}, "histogram": [1, {}]}]`), NoData, "not a number"},
		{200, result("matrix", "[]"), Invalid, "returns a matrix"},
		{400, `{"status": "error", "errorType": "bad_data", "error": "parse error"}`, Invalid, "parse error"},
		{503, `{"status": "error", "errorType": "timeout", "error": "query timed out"}`, Lost, "query timed out"},
		{200, "<html>hunter2</html>", Lost, "answered 200 OK, with no result"},
		{200, "{}", Lost, "with no result"},
		{500, vector("5"), Lost, "answered 500"},
		{200, strings.Repeat(" ", mostBodyBytes), Invalid, "too many series"},
	} {
		got := c.readResult(reply{status: test.status, body: []byte(test.body)})
		says := got.Summary + ": " + got.Text
		if got.Outcome != test.outcome || !strings.Contains(says, test.says) || strings.Contains(says, "hunter2") {
			t.Errorf("%d %.200s: %+v, want outcome %d and %q", test.status, test.body, got, test.outcome, test.says)
		}
	}
}

func TestACutBodyEndsAtAWholeLine(t *testing.T) {
	if got := (reply{body: []byte("one\xff\nhalf a secr"), isCut: true}).text(); got != "one\uFFFD\n" {
		t.Errorf("got %q", got)
	}
}

func TestLongestRange(t *testing.T) {
	for query, want := range map[string]time.Duration{
		`max(depth{pod=~"$pods"})`: 0,
		`rate(a{code=~"[45]00", x='[9h]', y="\"[8h]"}[2m]) / rate(b[ 90 ])`: 2 * time.Minute,
		`max_over_time(rate(a[500ms])[1h30m:2h])`:                           90 * time.Minute,
	} {
		if got := (Check{Spec: Spec{Query: query}}).LongestRange(); got != want {
			t.Errorf("%s: %s, want %s", query, got, want)
		}
	}
}
