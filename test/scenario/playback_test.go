package scenario

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/internal/base/delay"
)

// playback answers reads with what the API server held at the same time of a recording. It takes no writes and
// imitates no controller, so every object and event that it serves came from a real cluster.
//
// It is a transport and not a server, because the clock of a synctest bubble stands still while a socket is being read.
type playback struct {
	*recording
	routes *http.ServeMux
}

func newPlayback(r *recording) *playback {
	p := &playback{r, http.NewServeMux()}
	p.routes.HandleFunc("GET /version", func(http.ResponseWriter, *http.Request) {})
	p.routes.HandleFunc("GET /api/v1/namespaces/{namespace}/pods/{name}/log", p.log)
	for _, root := range []string{"/api/v1", "/apis/{group}/{version}"} {
		p.routes.HandleFunc("GET "+root+"/namespaces/{namespace}/{resource}", p.list)
		p.routes.HandleFunc("GET "+root+"/namespaces/{namespace}/{resource}/{name}", p.get)
	}
	p.routeDiscovery()
	return p
}

func (p *playback) RoundTrip(request *http.Request) (*http.Response, error) {
	reply := httptest.NewRecorder()
	reply.Header().Set("Content-Type", "application/json")
	if !request.URL.Query().Has("watch") {
		p.routes.ServeHTTP(reply, request.Clone(request.Context()))
		return reply.Result(), nil
	}
	body, stream := io.Pipe()
	go func() { stream.CloseWithError(p.watch(stream, request)) }()
	response := reply.Result()
	response.Body = body
	return response, nil
}

// CloseIdleConnections is here because client-go logs a warning about a transport without it.
func (p *playback) CloseIdleConnections() {}

func (p *playback) routeDiscovery() {
	lists := map[schema.GroupVersion][]metav1.APIResource{}
	for _, resource := range p.Resources {
		version := schema.GroupVersion{Group: resource.Group, Version: resource.Version}
		lists[version] = append(lists[version], resource)
	}
	var groups metav1.APIGroupList
	for version, resources := range lists {
		root := "/api/"
		if version.Group != "" {
			root = "/apis/"
			versions := []metav1.GroupVersionForDiscovery{{GroupVersion: version.String(), Version: version.Version}}
			groups.Groups = append(groups.Groups, metav1.APIGroup{Name: version.Group, Versions: versions})
		}
		p.routes.HandleFunc("GET "+root+version.String(), func(w http.ResponseWriter, _ *http.Request) {
			writeJSON(w, metav1.APIResourceList{GroupVersion: version.String(), APIResources: resources})
		})
	}
	p.routes.HandleFunc("GET /apis", func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, groups) })
	p.routes.HandleFunc("GET /api", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, metav1.APIVersions{Versions: []string{"v1"}})
	})
}

// current returns a resource's objects by name, and how many of the recording's changes have happened.
// That count serves as the resource version of a list.
func (p *playback) current(resource string) (objects map[string]json.RawMessage, happened int) {
	objects = map[string]json.RawMessage{}
	for _, c := range p.Changes {
		if c.At > time.Since(p.Start) {
			break
		}
		if happened++; c.Resource != resource {
			continue
		}
		name := gjson.GetBytes(c.Object, "metadata.name").Str
		objects[name] = c.Object
		if c.Type == "DELETED" {
			delete(objects, name)
		}
	}
	return objects, happened
}

func (p *playback) get(w http.ResponseWriter, request *http.Request) {
	resource, name := request.PathValue("resource"), request.PathValue("name")
	if objects, _ := p.current(resource); objects[name] != nil {
		writeJSON(w, objects[name])
		return
	}
	w.WriteHeader(http.StatusNotFound)
	writeJSON(w, apierrors.NewNotFound(schema.GroupResource{Resource: resource}, name).Status())
}

func (p *playback) list(w http.ResponseWriter, request *http.Request) {
	objects, happened := p.current(request.PathValue("resource"))
	var list struct {
		Metadata metav1.ListMeta   `json:"metadata"`
		Items    []json.RawMessage `json:"items"`
	}
	list.Metadata.ResourceVersion = strconv.Itoa(happened)
	for _, object := range objects {
		list.Items = append(list.Items, object)
	}
	writeJSON(w, list)
}

// watch sends each change at its time. It ends with a bookmark, so that the next watch also starts from a count of changes.
func (p *playback) watch(stream io.Writer, request *http.Request) error {
	query := request.URL.Query()
	next, err := strconv.Atoi(query.Get("resourceVersion"))
	if err != nil {
		return err
	}
	lifetime, err := time.ParseDuration(query.Get("timeoutSeconds") + "s")
	if err != nil {
		return err
	}
	end := time.Since(p.Start) + lifetime
	for ; next < len(p.Changes) && p.Changes[next].At < end; next++ {
		c := p.Changes[next]
		if c.Resource != path.Base(request.URL.Path) {
			continue
		}
		if !delay.For(request.Context(), time.Until(p.Start.Add(c.At))) {
			return request.Context().Err()
		}
		writeJSON(stream, watchEvent{c.Type, c.Object})
	}
	if !delay.For(request.Context(), time.Until(p.Start.Add(end))) {
		return request.Context().Err()
	}
	writeJSON(stream, watchEvent{"BOOKMARK", json.RawMessage(`{"metadata":{"resourceVersion":"` + strconv.Itoa(next) + `"}}`)})
	return nil
}

type watchEvent struct {
	Type   string          `json:"type"`
	Object json.RawMessage `json:"object"`
}

// log gives the next answer that the same request got, or else the last one. An answer without the log is passed over
// if another has it, because a replay does not ask at quite the same moments as the recorded run did.
func (p *playback) log(w http.ResponseWriter, request *http.Request) {
	answers := slices.DeleteFunc(slices.Clone(p.Logs), func(l containerLog) bool { return l.URL != request.URL.RequestURI() })
	if len(answers) == 0 {
		http.Error(w, "this log is not in the recording", http.StatusBadRequest)
		return
	}
	text := ""
	for _, answer := range answers {
		if answer.Text == "" || strings.HasPrefix(answer.Text, "unable to retrieve container logs") {
			continue
		}
		text = answer.Text
		if answer.At >= time.Since(p.Start) {
			break
		}
	}
	_, _ = io.WriteString(w, text) // a ResponseRecorder takes every write
}

// writeJSON drops the error, which can only mean that the reader has gone.
func writeJSON[T any](w io.Writer, value T) { _ = json.NewEncoder(w).Encode(value) }
