package check

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

var podsVariable = regexp.MustCompile(`\$pods\b|\$\{pods\}`)

// UsesPods reports whether the query names $pods.
func (c Check) UsesPods() bool { return podsVariable.MatchString(c.Query + c.Total) }

func (c Check) queryFor(pods []string) string {
	if c.IsComparison() {
		return c.countersQuery(pods)
	}
	return withPods(c.Query, pods)
}

// withPods puts a regular expression for the pods' names in place of $pods. A dot is the only special character that
// a name can have. It is put in brackets, which mean the same in each of PromQL's kinds of string, as a backslash does not.
func withPods(query string, pods []string) string {
	return podsVariable.ReplaceAllLiteralString(query, strings.ReplaceAll(strings.Join(pods, "|"), ".", "[.]"))
}

var (
	// A range is as in [5m], [1h30m], [90] or the subquery [10m:1m]. A string may hold brackets too, and is skipped.
	stringOrRange = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'[^']*'|\x60[^\x60]*\x60|\[([^\]:]*)`)
	rangePart     = regexp.MustCompile(`(\d+)(ms|[smhdwy])?`)
	rangeUnits    = map[string]time.Duration{
		"ms": time.Millisecond, "": time.Second, "s": time.Second, "m": time.Minute, "h": time.Hour,
		"d": 24 * time.Hour, "w": 7 * 24 * time.Hour, "y": 365 * 24 * time.Hour,
	}
)

// LongestRange returns the longest of the query's ranges, or 0 if it has none.
func (c Check) LongestRange() time.Duration { return longestRange(c.Query) }

func longestRange(query string) time.Duration {
	var longest time.Duration
	for _, match := range stringOrRange.FindAllStringSubmatch(query, -1) {
		var span time.Duration
		for _, part := range rangePart.FindAllStringSubmatch(match[1], -1) {
			number, _ := strconv.Atoi(part[1]) // Prometheus has refused a number that is too large.
			span += time.Duration(number) * rangeUnits[part[2]]
		}
		longest = max(longest, span)
	}
	return longest
}
