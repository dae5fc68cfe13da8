package console

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/kube"
)

func noSuchPage(*visit) (*page, error) {
	return nil, fmt.Errorf("%w: the console has no such page", kube.ErrNotFound)
}

type errorView struct {
	Title, Message string
	Choices        []graph.Ref
	// Up leads to the list that the page belongs to.
	Up choice
	// Waiting is set if the page loads by itself once the cluster answers.
	Waiting bool
}

func errorPage(request *http.Request, err error) *page {
	status := statusOf(err)
	view := errorView{Title: "That did not work", Message: sentence(err.Error())}
	if title, known := map[int]string{
		http.StatusNotFound: "Not found", http.StatusForbidden: "Not allowed", http.StatusServiceUnavailable: "No answer from the cluster",
	}[status]; known {
		view.Title = title
	}
	if ambiguous, ok := errors.AsType[*graph.AmbiguousError](err); ok {
		view.Title = "Which release?"
		view.Message = "Several releases bear this name."
		view.Choices = ambiguous.Choices
	}
	isForm := request.Method == http.MethodPost
	view.Waiting = isOutage(err) && !isForm
	p := &page{Title: view.Title, Still: isForm, Waiting: view.Waiting, template: "error", status: status}
	p.Section, view.Up = upFrom(request.URL)
	p.view = view
	return p
}

// upFrom goes by the URL alone, since the page itself could not be made.
func upFrom(page *url.URL) (section string, up choice) {
	steps := strings.Split(page.Path+"//", "/")
	section, namespace := steps[1], steps[2]
	if section == "actions" {
		namespace = page.Query().Get("namespace")
		if page.Query().Has("node") {
			section = "nodes"
		}
	}
	switch {
	case (section == "jobs" || section == "nodes" || section == "syncs") && page.Path != "/"+section:
		return section, choice{Label: "Go to the " + section, URL: "/" + section}
	case (section == "releases" || section == "actions") && checkNamespace(namespace) == nil:
		return "releases", choice{Label: "Go to the releases in " + namespace, URL: link("/", "namespace", namespace)}
	}
	return section, choice{Label: "Go to the releases", URL: "/"}
}

func statusOf(err error) int {
	switch op.ClassOf(err) {
	case op.Unauthenticated:
		return http.StatusUnauthorized
	case op.TooManyRequests, op.QueueFull:
		return http.StatusTooManyRequests
	case op.Forbidden:
		return http.StatusForbidden
	case op.NotFound:
		return http.StatusNotFound
	case op.Invalid, op.KeyReused:
		return http.StatusUnprocessableEntity
	case op.Unreachable, op.Timeout:
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}
