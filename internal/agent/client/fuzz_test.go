package client

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/rollout"
)

// cannedStream answers every request with its text, from memory.
type cannedStream string

func (s cannedStream) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(string(s)))}, nil
}

func FuzzEventStream(f *testing.F) {
	const progress = "event: progress\nid: 1\ndata: {}\n\n"
	f.Add(progress+": alive\n\n"+progress+"event: result\ndata: {\"id\":\"a\"}\n\n", uint(40))
	f.Add("event: error\r\ndata: {\"status\":503}\r\n\r\n", uint(3))
	f.Add("event: result\ndata: {\"id\":\"a\",\"type\":1}\n\n", uint(0))
	f.Fuzz(func(t *testing.T, stream string, cut uint) {
		read := func(stream string) (events int, ended string, err error) {
			client := &Client{base: "http://127.0.0.1:1", http: &http.Client{Transport: cannedStream(stream)}}
			follower := &follower{Client: client, id: "a", progress: func(rollout.Event) { events++ }}
			err = follower.read(t.Context())
			if err != nil {
				return events, "", err
			}
			return events, follower.ended.ID, nil
		}
		events, ended, err := read(stream)
		if ended != "" && !strings.Contains(stream, "event: result") || events > strings.Count(stream, "event: progress") {
			t.Errorf("made up some of %d events, or the result %q (%v)", events, ended, err)
		}
		// A connection can break at any byte.
		if some, early, _ := read(stream[:cut%uint(len(stream)+1)]); some > events || early != "" && early != ended {
			t.Errorf("a part gives %d events and %q; the whole gives %d and %q", some, early, events, ended)
		}
	})
}
