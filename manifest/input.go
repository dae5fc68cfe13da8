package manifest

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/landfall-dev/landfall/internal/base/filescope"
	"github.com/landfall-dev/landfall/internal/base/interrupt"
)

// input gathers the documents of one call and holds them to the limits.
type input struct {
	scope       *filescope.Scope
	parts       []part
	size        int
	aliasBytes  atomic.Int64
	refusal     *Error // a limit on the whole input was passed; nothing more is read
	skippedDirs bool
}

// part is a document and what it gave, or a source that could not be read.
type part struct {
	document *document
	objects  []Object
	errors   Errors
	warnings Errors
}

// load adds the documents of one source. read must return errInputSize rather than more than limit bytes.
func (in *input) load(name string, read func(limit int) (string, error)) {
	if in.refusal != nil {
		return
	}
	raw, err := read(maxInputBytes - in.size)
	if err != nil {
		in.fail(name, err)
		return
	}
	in.size += len(raw)
	text, damaged, err := in.scope.Documents(name, raw)
	if err != nil {
		in.fail(name, err)
		return
	}
	for doc := range splitDocuments(text) {
		if len(in.parts) >= maxObjects {
			in.fail(name, errObjectCount)
			return
		}
		doc.file, doc.damaged = name, damaged
		in.parts = append(in.parts, part{document: doc})
	}
}

func (in *input) fail(name string, err error) {
	inputErr, isPlaced := errors.AsType[*Error](err)
	if !isPlaced {
		inputErr = &Error{File: name, Message: err.Error()}
	}
	if errors.Is(err, errInputSize) || errors.Is(err, errObjectCount) {
		in.refusal = inputErr
		return
	}
	in.parts = append(in.parts, part{errors: Errors{inputErr}})
}

// objects parses the documents and returns what they hold, in order.
func (in *input) objects(ctx context.Context, name string, warn func(*Error)) ([]Object, error) {
	if in.refusal == nil {
		// The parser cannot be stopped within a document, and a large one takes seconds.
		_ = interrupt.Do(ctx, func() error { in.parse(ctx); return nil })
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if in.refusal != nil {
		return nil, Errors{in.refusal}
	}
	objects := make([]Object, 0, len(in.parts))
	index := make(map[ID]int, len(in.parts))
	var errs Errors
	for _, p := range in.parts {
		errs = append(errs, p.errors...)
		for _, object := range p.objects {
			id := object.ID()
			if first, twice := index[id]; twice && id.Name != "" { // A hook may have only a generateName.
				errs = append(errs, object.ErrorAt("",
					fmt.Sprintf("is given twice; the first is at %s:%d", objects[first].File, objects[first].Line)))
				continue
			}
			if len(objects) == maxObjects {
				return nil, Errors{{File: object.File, Message: errObjectCount.Error()}}
			}
			index[id] = len(objects)
			objects = append(objects, object)
		}
		for i := 0; warn != nil && i < len(p.warnings); i++ {
			warn(p.warnings[i])
		}
	}
	if len(objects) == 0 && len(errs) == 0 {
		message := "no objects found"
		if in.skippedDirs {
			message += "; subdirectories are read only when asked for (-R)"
		}
		return nil, Errors{{File: name, Message: message}}
	}
	return objects, errs.orNil()
}

func (in *input) parse(ctx context.Context) {
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), len(in.parts)) {
		workers.Go(func() {
			for ctx.Err() == nil {
				i := int(next.Add(1)) - 1
				if i >= len(in.parts) {
					return
				}
				if p := &in.parts[i]; p.document != nil {
					p.read(&in.aliasBytes)
				}
			}
		})
	}
	workers.Wait()
}
