package confined

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/signal"
	"sync"
	"syscall"
	_ "time/tzdata" // A template may name a time zone, and the child cannot open the system's files.

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"github.com/landfall-dev/landfall/internal/k8s/helmvalues"
	"github.com/landfall-dev/landfall/internal/source/kustomize"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// entry is the one argument that makes the program a child.
const entry = "__render-confined"

// The entry is here and not in main, so that every program that can start a child can also be one. A test binary that
// lacked it would run its tests again instead.
func init() {
	if len(os.Args) != 2 || os.Args[1] != entry {
		return
	}
	if err := serve(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func serve() error {
	// A signal to the whole process group is meant for the parent, which gives its jobs time to end.
	signal.Ignore(os.Interrupt, syscall.SIGTERM)
	// Standard error is kept for the runtime's last words.
	log.SetOutput(io.Discard)
	klog.SetLogger(logr.Discard())
	confinementErr := confine()

	from := json.NewDecoder(os.Stdin)
	var o order
	if err := from.Decode(&o); err != nil {
		return err
	}
	parent := &pipe{to: json.NewEncoder(os.Stdout), answers: make(chan answer)}
	parent.to.SetEscapeHTML(false)
	go parent.listen(from)
	if confinementErr != nil {
		return parent.report(nil, fmt.Errorf("confine the chart's renderer: %w", confinementErr))
	}
	if o.Build == nil {
		return parent.report(carryOut(context.Background(), o, parent))
	}
	for next := o.Build; next != nil; next = (<-parent.answers).Next {
		built, err := kustomize.Render(parent, next.Dir, next.HasSchema)
		if err := parent.report(&report{Built: built}, err); err != nil {
			return err
		}
	}
	return nil
}

func carryOut(ctx context.Context, o order, parent http.RoundTripper) (*report, error) {
	loaded, err := o.Chart.unpack()
	if err != nil {
		return nil, err
	}
	if o.Render == nil {
		return &report{Description: description{Metadata: loaded.Metadata(), Digest: loaded.Digest()}}, nil
	}
	if o.Values != nil {
		o.Render.Values, err = helmvalues.Decode(o.Values)
		if err != nil {
			return nil, err
		}
	}
	var cluster *kube.Cluster
	if o.HasCluster {
		cluster, err = kube.ConnectContext(ctx, &rest.Config{Host: "http://cluster.invalid", Transport: parent, QPS: -1})
		if err != nil {
			return nil, err
		}
		cluster = cluster.InNamespace(o.Render.Namespace)
	}
	rendered, err := loaded.Render(ctx, cluster, *o.Render)
	if err != nil {
		return nil, err
	}
	crds, crdErr := encodeObjects(rendered.CRDs)
	objects, objectErr := encodeObjects(rendered.Objects)
	return &report{CRDs: crds, Objects: objects, Notes: rendered.Notes, Warnings: rendered.Warnings}, errors.Join(crdErr, objectErr)
}

func encodeObjects(objects []manifest.Object) ([]object, error) {
	var encoded []object
	for _, o := range objects {
		content, err := json.Marshal(o.Object)
		if err != nil {
			return nil, manifest.Errors{o.ErrorAt("", "it holds a value that JSON cannot express")}
		}
		encoded = append(encoded, object{File: o.File, Line: o.Line, Content: content})
	}
	return encoded, nil
}

// pipe is the child's way to its parent, and through it to the cluster.
type pipe struct {
	mu      sync.Mutex
	to      *json.Encoder
	answers chan answer
}

// listen ends the process when its input ends, which it does however the parent dies.
func (p *pipe) listen(from *json.Decoder) {
	for {
		var a answer
		if from.Decode(&a) != nil {
			os.Exit(1)
		}
		p.answers <- a
	}
}

func (p *pipe) report(r *report, err error) error {
	if err != nil {
		r = &report{Failure: failureOf(err)}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.to.Encode(message{Report: r})
}

func (p *pipe) ask(q question) (answer, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.to.Encode(message{Question: &q}); err != nil {
		return answer{}, err
	}
	a := <-p.answers
	if a.Outage != "" {
		return answer{}, errors.New(a.Outage)
	}
	return a, nil
}

// RoundTrip implements [http.RoundTripper].
func (p *pipe) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet {
		return nil, errors.New("a chart cannot write to the cluster")
	}
	a, err := p.ask(question{Path: request.URL.Path, Query: request.URL.RawQuery, Accept: request.Header.Get("Accept")})
	if err != nil {
		return nil, err
	}
	return &http.Response{
		Request: request, StatusCode: a.Status, Header: http.Header{"Content-Type": {a.ContentType}},
		Body: io.NopCloser(bytes.NewReader(a.Body)), ContentLength: int64(len(a.Body)),
	}, nil
}
