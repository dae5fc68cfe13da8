package manifest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"sync"

	"github.com/landfall-dev/landfall/internal/base/spelling"
)

func fieldHint(key string, known map[string]reflect.Type) string {
	if name := spelling.Closest(key, sortedKeys(known)); name != "" {
		return fmt.Sprintf("; did you mean %q?", name)
	}
	for _, name := range sortedKeys(known) {
		inner := known[name]
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		if inner.Kind() == reflect.Struct && name != "status" && fieldsOf(inner)[key] != nil {
			return fmt.Sprintf("; does it belong under %q?", name)
		}
	}
	return ""
}

var fieldCache sync.Map // reflect.Type to the result of fieldsOf

// fieldsOf returns the types of a struct's fields by JSON name, or nil if the struct has its own JSON form.
func fieldsOf(goType reflect.Type) map[string]reflect.Type {
	if cached, ok := fieldCache.Load(goType); ok {
		return cached.(map[string]reflect.Type)
	}
	var fields map[string]reflect.Type
	if !reflect.PointerTo(goType).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		fields = map[string]reflect.Type{}
		addFields(fields, goType)
	}
	fieldCache.Store(goType, fields)
	return fields
}

func addFields(fields map[string]reflect.Type, goType reflect.Type) {
	for field := range goType.Fields() {
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case name == "" && field.Anonymous && field.Type.Kind() == reflect.Struct:
			addFields(fields, field.Type)
		case name != "-" && field.IsExported():
			fields[cmp.Or(name, field.Name)] = field.Type
		}
	}
}
