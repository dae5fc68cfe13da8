package kube

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// maxEventBytes is far above the largest object that etcd stores.
const maxEventBytes = 64 << 20

var streamEventTypes = map[string]WatchEventType{"ADDED": Added, "MODIFIED": Modified, "DELETED": Deleted, "BOOKMARK": Bookmark}

// stream follows one watch request to its end. The server is asked to end it before Silence passes,
// so that silence always means a lost connection.
func (w *watcher) stream(ctx context.Context) error {
	lifetime := max(time.Second, w.options.Silence*4/5).Truncate(time.Second)
	q := request{
		verb: "watch", method: http.MethodGet, namespace: w.options.Namespace, collection: true, accept: acceptJSON,
		query: url.Values{
			"watch": {"true"}, "allowWatchBookmarks": {"true"}, "resourceVersion": {w.version},
			"labelSelector": {w.options.Selector.Labels}, "fieldSelector": {w.options.Selector.Fields},
			"timeoutSeconds": {strconv.Itoa(int(lifetime.Seconds()))},
		},
	}
	if w.options.MetadataOnly {
		q.accept = acceptMetadata
	}
	call, err := w.resource.prepare(q)
	if err != nil {
		return w.resource.errorFor(q, err)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(w.options.Silence, func() { cancel(errNoAnswer) })
	defer silence.Stop()

	began := time.Now()
	body, err := call.Stream(ctx)
	if err == nil {
		defer func() { _ = body.Close() }()
		err = w.read(body, silence)
	}
	var stop handlerError
	switch {
	case err == nil:
		w.unverified = time.Since(began) < lifetime // a server that shuts down ends its watches early
		return nil
	case errors.As(err, &stop):
		return err
	case ctx.Err() != nil:
		err = fmt.Errorf("%w: %w", ErrUnreachable, context.Cause(ctx))
	case isOutage(err):
		err = fmt.Errorf("%w: %w", ErrUnreachable, withoutURL(err))
	}
	return w.resource.errorFor(q, err)
}

// read takes one event a line, which is how the API server frames JSON, and leaves each object as bytes.
func (w *watcher) read(body io.Reader, silence *time.Timer) error {
	lines := bufio.NewScanner(body)
	lines.Buffer(make([]byte, 0, 32<<10), maxEventBytes)
	for lines.Scan() {
		if len(lines.Bytes()) == 0 {
			continue
		}
		silence.Stop() // a slow handler is not a silent server
		event, err := parseEvent(lines.Bytes())
		if err == nil {
			err = w.emit(event)
		}
		if err != nil {
			return err
		}
		silence.Reset(w.options.Silence)
	}
	return lines.Err()
}

func parseEvent(line []byte) (WatchEvent, error) {
	if !gjson.ValidBytes(line) {
		return WatchEvent{}, io.ErrUnexpectedEOF // the scanner hands over the half line of a broken connection
	}
	name, object := gjson.GetBytes(line, "type").Str, gjson.GetBytes(line, "object")
	if name == "ERROR" {
		var status metav1.Status
		if err := json.Unmarshal([]byte(object.Raw), &status); err != nil {
			return WatchEvent{}, fmt.Errorf("read the server's error: %w", err)
		}
		return WatchEvent{}, &apierrors.StatusError{ErrStatus: status}
	}
	eventType, known := streamEventTypes[name]
	if !known || !object.IsObject() {
		return WatchEvent{}, errors.New("the server's answer is not a watch event")
	}
	event := WatchEvent{Type: eventType, ResourceVersion: clone(object.Get("metadata.resourceVersion"))}
	if eventType != Bookmark {
		event.Object = []byte(object.Raw)
	}
	return event, nil
}
