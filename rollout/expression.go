package rollout

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/base/expr"
	"github.com/landfall-dev/landfall/internal/k8s/mirror"
)

// expression is the CEL condition of a [Wait].
type expression struct {
	source  string
	program *expr.Program
}

// assessExpression is Healthy once the expression is true. One that cannot be evaluated counts as not true yet,
// because most expressions name a status field that the controller has yet to write.
func (t *tracker) assessExpression(e *expression, object mirror.Object) health.Status {
	var fields map[string]any
	var err error
	if content, ok := object.(*unstructured.Unstructured); ok {
		fields = content.Object
		t.reporter.conceal(content)
	} else {
		fields, err = runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	}
	holds := false
	if err == nil {
		holds, err = e.program.Eval(map[string]any{"object": fields})
	}
	switch {
	case err != nil:
		return health.Status{State: health.Progressing, Message: fmt.Sprintf("waiting for %s (%v)", e.source, err)}
	case !holds:
		return health.Status{State: health.Progressing, Message: "waiting for " + e.source}
	}
	return health.Status{State: health.Healthy, Message: e.source}
}
