package confined

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/landfall-dev/landfall/kube"
)

// reader answers a child's questions on the parent's connection, and so as the user that the connection acts as.
type reader struct {
	cluster *kube.Cluster
	// files is nil for a chart.
	files *fileServer
	// outage is why the last request that ended by itself got no answer.
	outage error
}

// passedParameters select and page a list. Others, such as watch, are dropped.
var passedParameters = []string{"limit", "continue", "labelSelector", "fieldSelector", "resourceVersion"}

func (r *reader) answer(ctx context.Context, q question) answer {
	if q.File != nil {
		return r.files.answer(*q.File)
	}
	if r.cluster == nil || !isPlainRead(q.Path) {
		return refusal("through the agent, a chart may only get and list objects")
	}
	a, err := r.get(ctx, q)
	if ctx.Err() == nil {
		r.outage = err
	}
	if err != nil {
		return answer{Outage: err.Error()}
	}
	return a
}

func (r *reader) get(ctx context.Context, q question) (answer, error) {
	client, isPlain := r.cluster.REST().(*rest.RESTClient)
	if !isPlain {
		return answer{}, errors.New("the connection cannot pass a request on")
	}
	call := client.Get().AbsPath(q.Path)
	query, _ := url.ParseQuery(q.Query) // What cannot be parsed is dropped.
	for _, name := range passedParameters {
		if query.Has(name) {
			call.Param(name, query.Get(name))
		}
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, call.URL().String(), nil)
	if err != nil {
		return answer{}, err
	}
	request.Header.Set("Accept", q.Accept)
	// The client would follow a redirect to another address, and take the credentials along.
	direct := *client.Client
	direct.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	response, err := direct.Do(request)
	if err != nil {
		return answer{}, errors.Unwrap(err) // The outer error quotes the URL, which can hold a value.
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, mostAnswerBytes+1))
	if len(body) > mostAnswerBytes {
		return refusal(fmt.Sprintf("the answer is larger than %d MiB, which is the agent's limit", mostAnswerBytes>>20)), nil
	}
	return answer{Status: response.StatusCode, ContentType: response.Header.Get("Content-Type"), Body: body}, err
}

func refusal(message string) answer {
	body, _ := json.Marshal(metav1.Status{ // A status is plain data.
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"},
		Status:   metav1.StatusFailure, Code: http.StatusForbidden, Reason: metav1.StatusReasonForbidden, Message: message,
	})
	return answer{Status: http.StatusForbidden, ContentType: "application/json", Body: body}
}

// isPlainRead reports whether a path is one of discovery, of a list or of an object. A subresource is none, since a GET
// of "proxy" reaches an address and one of "exec" runs a command.
func isPlainRead(path string) bool {
	relative, isAbsolute := strings.CutPrefix(path, "/")
	parts := strings.Split(relative, "/")
	isOdd := func(part string) bool { return part == "" || len(rest.IsValidPathSegmentName(part)) > 0 }
	if !isAbsolute || slices.ContainsFunc(parts, isOdd) {
		return false
	}
	switch parts[0] {
	case "api":
		parts = parts[min(len(parts), 2):]
	case "apis":
		parts = parts[min(len(parts), 3):]
	default:
		return path == "/version"
	}
	if len(parts) > 0 && (parts[0] == "watch" || parts[0] == "proxy") { // These are verbs, in an old form of path.
		return false
	}
	if len(parts) > 2 && parts[0] == "namespaces" {
		parts = parts[2:]
	}
	return len(parts) <= 2
}
