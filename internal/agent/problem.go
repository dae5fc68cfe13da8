package agent

import (
	"encoding/json"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/landfall-dev/landfall/internal/agent/job"
	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/manifest"
)

const problemType = "application/problem+json"

// problem is the body of every answer that is not a success, after RFC 9457.
type problem struct {
	Status      int             `json:"status"`
	Title       string          `json:"title"`
	Detail      string          `json:"detail"`
	Reason      string          `json:"reason" doc:"One word for programs, as in a job's error."`
	InputErrors manifest.Errors `json:"faults,omitempty"`
}

// statuses gives the HTTP status for a class of error. Any other class gets 503, which tells the client to retry.
var statuses = map[op.Class]int{
	op.Invalid:         http.StatusUnprocessableEntity,
	op.KeyReused:       http.StatusUnprocessableEntity,
	op.TooLarge:        http.StatusRequestEntityTooLarge,
	op.Unauthenticated: http.StatusUnauthorized,
	op.Forbidden:       http.StatusForbidden,
	op.NotFound:        http.StatusNotFound,
	op.PlanChanged:     http.StatusConflict,
	op.QueueFull:       http.StatusTooManyRequests,
	op.TooManyRequests: http.StatusTooManyRequests,
}

func problemOf(err error) *problem {
	failure := job.FailureOf(err)
	status, known := statuses[op.ClassOf(err)]
	if !known {
		status = http.StatusServiceUnavailable
	}
	return &problem{
		Status: status, Title: http.StatusText(status),
		Detail: failure.Message, Reason: failure.Reason, InputErrors: failure.InputErrors,
	}
}

func (p *problem) Error() string             { return p.Detail }
func (p *problem) GetStatus() int            { return p.Status }
func (p *problem) ContentType(string) string { return problemType }

func (p *problem) GetHeaders() http.Header {
	switch p.Status {
	case http.StatusUnauthorized:
		return http.Header{"Www-Authenticate": {"Bearer"}}
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		return http.Header{"Retry-After": {"1"}}
	}
	return nil
}

func (p *problem) write(w http.ResponseWriter) {
	for name, values := range p.GetHeaders() {
		w.Header()[name] = values
	}
	w.Header().Set("Content-Type", problemType)
	w.WriteHeader(p.Status)
	_ = json.NewEncoder(w).Encode(p) // the client has gone
}

// asProblem rewrites the framework's own errors, which quote the request and with it the manifests.
func asProblem(_ huma.Context, _ string, body any) (any, error) {
	model, isError := body.(*huma.ErrorModel)
	if !isError {
		return body, nil
	}
	p := &problem{Status: model.Status, Title: model.Title, Detail: model.Detail, Reason: string(op.Invalid)}
	if model.Status == http.StatusRequestEntityTooLarge {
		p.Reason = string(op.TooLarge)
	}
	var details []string
	for _, detail := range model.Errors[:min(len(model.Errors), 20)] {
		details = append(details, strings.TrimPrefix(detail.Location+": "+detail.Message, ": "))
	}
	if len(details) > 0 {
		p.Detail = strings.Join(details, "; ")
	}
	return p, nil
}
