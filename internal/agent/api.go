package agent

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"path"
	"reflect"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/landfall-dev/landfall/internal/agent/job"
	"github.com/landfall-dev/landfall/internal/app/events/journal"
	"github.com/landfall-dev/landfall/release"
)

const apiRoot = "/api/v1"

func (a *Agent) newAPI() http.Handler {
	config := huma.DefaultConfig("Landfall agent", cmp.Or(a.options.Version, "dev"))
	config.OpenAPIPath = apiRoot + "/openapi"
	// huma's page of docs loads scripts from elsewhere, and its default CreateHooks add a field to every body.
	config.DocsPath = ""
	config.SchemasPath = ""
	config.CreateHooks = nil
	config.Transformers = []huma.Transformer{asProblem}
	config.Components.Schemas = huma.NewMapRegistry("#/components/schemas/", schemaName)
	config.Components.Schemas.RegisterTypeAlias(reflect.TypeFor[release.Images](), reflect.TypeFor[[]string]())
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{
		"token": {Type: "http", Scheme: "bearer", Description: "A Kubernetes token."},
	}
	config.Security = []map[string][]string{{"token": {}}}
	routes := http.NewServeMux()
	routes.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		detail := "there is no such route; see " + apiRoot + "/openapi.json"
		(&problem{Status: http.StatusNotFound, Title: "Not Found", Reason: "noSuchRoute", Detail: detail}).write(w)
	})
	api := humago.New(routes, config)
	a.addJobRoutes(api)
	a.addChangeRoutes(api)
	a.addReleaseRoutes(api)
	return routes
}

// schemaName puts the package's name before a type's, since several packages have types of the same name.
func schemaName(t reflect.Type, hint string) string {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	name := huma.DefaultSchemaNamer(t, hint)
	pkg := path.Base(t.PkgPath())
	if t.PkgPath() == "" || pkg == "agent" || strings.HasPrefix(strings.ToLower(name), pkg) {
		return name
	}
	return strings.ToUpper(pkg[:1]) + pkg[1:] + name
}

// route adds an operation, and turns its errors into RFC 9457 problem details.
func route[In, Out any](api huma.API, operation huma.Operation, handle func(context.Context, *In) (*Out, error)) {
	operation.Path = apiRoot + operation.Path
	operation.MaxBodyBytes = job.MostBytes
	operation.BodyReadTimeout = 2 * time.Minute
	if operation.Responses == nil {
		operation.Responses = map[string]*huma.Response{}
	}
	schema := api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[problem](), true, "")
	operation.Responses["default"] = &huma.Response{
		Description: "An error.", Content: map[string]*huma.MediaType{problemType: {Schema: schema}},
	}
	huma.Register(api, operation, func(ctx context.Context, in *In) (*Out, error) {
		out, err := handle(ctx, in)
		if err != nil {
			return nil, problemOf(err)
		}
		return out, nil
	})
}

type answer[T any] struct{ Body T }

func (a *Agent) addHealthRoutes() {
	a.routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("ok\n")) })
	a.routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if errors.Is(a.journal.Err(), journal.ErrDiskFull) {
			http.Error(w, "not ready: the disk is full", http.StatusServiceUnavailable)
			return
		}
		if !a.running.Load() || a.journal.Err() != nil || !a.journal.Conn().IsConnected() {
			http.Error(w, "not ready", http.StatusServiceUnavailable)
			return
		}
		_, _ = w.Write([]byte("ok\n"))
	})
}
