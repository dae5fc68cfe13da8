package check

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/landfall-dev/landfall/kube"
)

const (
	// podTimeout and queryTimeout bound one request.
	podTimeout   = 5 * time.Second
	queryTimeout = 15 * time.Second
	// mostBodyBytes is more than the largest Secret in base64, so that a value at the start of a body is always read whole.
	mostBodyBytes = 2 << 20
)

// reply is what a pod or a Service answered.
type reply struct {
	status int
	body   []byte
	// isCut is set if the body has more than was read.
	isCut bool
}

// refusal is an answer that the API server gave itself, because it would not or could not pass the request on.
type refusal struct{ metav1.Status }

func (r *refusal) Error() string {
	return strings.TrimPrefix(r.Message, "error trying to reach service: ")
}

// proxied is a request for the proxy subresource of a pod or a Service.
type proxied struct {
	resource, namespace string
	// name is as the API server wants it: [https:]NAME:PORT.
	name string
	// location gives the path and the query.
	location *url.URL
	timeout  time.Duration
	// wantsGoodBody is false if a status of 2xx says all.
	wantsGoodBody bool
}

func proxyName(scheme, name string, port int32) string {
	if scheme == "https" {
		name = "https:" + name
	}
	return fmt.Sprintf("%s:%d", name, port)
}

// send does not use client-go's requests, which clean a path, follow redirects and read a body of any size.
func (p proxied) send(ctx context.Context, cluster *kube.Cluster) (reply, error) {
	ctx, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()
	restClient, ok := cluster.REST().(*rest.RESTClient)
	if !ok {
		return reply{}, errors.New("the connection to the cluster is not HTTP")
	}
	base := restClient.Get().AbsPath("/api/v1/namespaces", p.namespace, p.resource, p.name, "proxy").URL()
	base.RawQuery = ""
	target := base.String() + "/" + strings.TrimPrefix(p.location.RequestURI(), "/")
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target, nil)
	if err != nil {
		return reply{}, err
	}
	// A transport follows no redirect. A client would send the caller's credentials wherever the pod points it.
	response, err := restClient.Client.Transport.RoundTrip(request)
	if errors.Is(err, context.DeadlineExceeded) {
		return reply{}, fmt.Errorf("timed out after %s", p.timeout)
	}
	if err != nil {
		return reply{}, err
	}
	defer func() { _ = response.Body.Close() }()
	answer := reply{status: response.StatusCode}
	if answer.isGood() && !p.wantsGoodBody {
		return answer, nil
	}
	answer.body, err = io.ReadAll(io.LimitReader(response.Body, mostBodyBytes))
	answer.isCut = err != nil || len(answer.body) == mostBodyBytes
	var status metav1.Status
	if !answer.isGood() && json.Unmarshal(answer.body, &status) == nil && status.Kind == "Status" && status.APIVersion == "v1" {
		return reply{}, &refusal{status}
	}
	return answer, nil
}

func (r reply) isGood() bool { return r.status >= 200 && r.status < 300 }

func (r reply) summary() string {
	return strings.TrimSpace(fmt.Sprintf("answered %d %s", r.status, http.StatusText(r.status)))
}

// text leaves out a last line that was cut, since half a Secret would not be recognised.
func (r reply) text() string {
	body := r.body
	if r.isCut {
		body = body[:bytes.LastIndexByte(body, '\n')+1]
	}
	return strings.ToValidUTF8(string(body), "\uFFFD")
}
