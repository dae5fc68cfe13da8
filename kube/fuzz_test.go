package kube

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/manifest"
)

func FuzzWatchEvent(f *testing.F) {
	f.Add([]byte(`{"type":"ADDED","object":{"metadata":{"resourceVersion":"12"}}}`))
	f.Add([]byte(`{"object":{"metadata":{}},"type":"BOOKMARK"}`))
	f.Add([]byte(`{"type":"ERROR","object":{"code":410}}`))
	f.Fuzz(func(t *testing.T, line []byte) {
		event, err := parseEvent(line)
		if err != nil {
			return
		}
		if !json.Valid(line) || event.Type != Bookmark && (!json.Valid(event.Object) || event.Object[0] != '{') {
			t.Errorf("got %+v", event)
		}
		if whole := strings.TrimSpace(string(line)); whole != "" {
			if event, err := parseEvent([]byte(whole[:len(whole)-1])); err == nil {
				t.Errorf("a line that is cut short gives %+v", event)
			}
		}
	})
}

func FuzzSentSecret(f *testing.F) {
	f.Add("password", "value")
	f.Add("a", "\x7f")
	f.Add("a", "\u0085")
	f.Add("a/b", "\"<\n")
	f.Fuzz(func(t *testing.T, key, value string) {
		const secret = "s3cret"
		if strings.Contains(value, secret) {
			return
		}
		value = string([]rune(value)) + secret
		for _, sent := range []any{
			map[string]any{"stringData": map[string]string{key: value}},
			[]map[string]any{{"op": "add", "path": "/stringData/" + key, "value": value}},
			[]map[string]any{{"op": "add", "path": "/data", "value": map[string][]byte{key: []byte(value)}}},
		} {
			body, _ := json.Marshal(sent)
			var redactor manifest.Redactor
			redactor.Add(sentSecret(body))
			if got := redactor.Text(fmt.Sprintf("denied: %q", value)); strings.Contains(got, secret) {
				t.Errorf("after sending %s: %s", body, got)
			}
		}
	})
}
