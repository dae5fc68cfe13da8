package objectdiff

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"
)

func quoted(text string) json.RawMessage {
	value, _ := json.Marshal(text)
	return value
}

func printed(lines []Line) string {
	var text strings.Builder
	for _, line := range lines {
		fmt.Fprintln(&text, line)
	}
	return text.String()
}

func settings(count int, format string) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func TestValues(t *testing.T) {
	file, minified := settings(500, "key%d = on\n"), settings(500, `"key%d":1,`)
	for name, c := range map[string]struct {
		before, after json.RawMessage
		want          string
	}{
		"short values": {quoted("a\n"), []byte(`{"a":1}`), ""},
		"late in a file": {
			quoted(file), quoted(strings.Replace(file, "key498 = on", "key498 = off", 1)),
			"@@ -497,4 +497,4 @@\n key496 = on\n key497 = on\n-key498 = on\n+key498 = off\n key499 = on\n",
		},
		"late in one line": {
			quoted(minified), quoted(strings.Replace(minified, `"key490":1`, `"key490":2`, 1)),
			"@@ -1 +1 @@\n" +
				`-"key0":1,"key1":1,"key2":1,"key3":1,"key…ey487":1,"key488":1,"key489":1,"key490":1,"key491":1,"key492":1,"key493":1,"key49…` + "\n" +
				`+"key0":1,"key1":1,"key2":1,"key3":1,"key…ey487":1,"key488":1,"key489":1,"key490":2,"key491":1,"key492":1,"key493":1,"key49…` + "\n",
		},
		"only the last line's end": {quoted("a\nb"), quoted("a\nb\n"), "@@ -1,2 +1,3 @@\n a\n b\n+\n"},
		"an added file":            {nil, quoted("a\n-- b"), "@@ -0,0 +1,2 @@\n+a\n+-- b\n"},
		"equal once redacted":      {quoted(file), quoted(file), "only redacted values differ\n"},
		"a long list": {
			[]byte("[" + settings(50, "%d,") + "1]"), []byte("[" + settings(50, "%d,") + "2]"),
			"@@ -50,4 +50,4 @@\n   48,\n   49,\n-  1\n+  2\n ]\n",
		},
	} {
		if got := printed(Values(c.before, c.after)); got != c.want {
			t.Errorf("%s: got\n%swant\n%s", name, got, c.want)
		}
	}
}

func TestAReplacedFileShowsBothSides(t *testing.T) {
	got := Values(quoted(settings(5000, "old %d\n")), quoted(settings(5000, "new %d\n")))
	if text := printed(got); len(got) > mostLines || !strings.Contains(text, "-old 49\n… 4950 more lines\n+new 0\n") {
		t.Errorf("got\n%s", text)
	}
}

func TestEveryEditOfALongLineIsInSight(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 1))
		before := strings.SplitAfter(settings(100+random.IntN(5000), "é%d,"), ",")
		after := append([]string{}, before...)
		edited := map[int]bool{}
		for range 1 + random.IntN(4) {
			at := random.IntN(len(before))
			after[at], edited[at] = fmt.Sprintf("ñew%d%s", at, []string{",", "\n"}[random.IntN(2)]), true
		}
		got := printed(Values(quoted(strings.Join(before, "")), quoted(strings.Join(after, ""))))
		for at := range edited {
			if !strings.Contains(got, strings.TrimSpace(after[at])) || !strings.Contains(got, before[at]) {
				t.Errorf("seed %d: the edit of item %d is out of sight:\n%s", seed, at, got)
			}
		}
		if len(got) > 3000 || !utf8.ValidString(got) {
			t.Errorf("seed %d: the diff is not cut well:\n%s", seed, got)
		}
	}
}
