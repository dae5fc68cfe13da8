package manifest

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Validate checks objects without a cluster: their kinds and API versions, and the names and types of their fields.
// Of a custom resource it checks only the metadata. It ignores status, which is never sent.
//
// The error is Errors with every input error. An older or newer cluster may accept those that have a Reason.
func Validate(objects []Object) error {
	var errs Errors
	defined := definedKinds(objects)
	for _, object := range objects {
		if object.Unstructured == nil {
			errs = append(errs, &Error{File: object.File, Line: object.Line, Message: "the object is empty"})
			continue
		}
		if identityErrs := checkIdentity(object); len(identityErrs) > 0 {
			errs = append(errs, identityErrs...)
			continue
		}
		v := validator{object: object, at: make(path, 0, 16)}
		if goType := v.checkKind(defined); goType != nil {
			v.check(object.Object, goType)
		} else {
			v.checkChild(keyStep("metadata"), object.Object["metadata"], reflect.TypeFor[metav1.ObjectMeta]())
		}
		slices.SortFunc(v.errors, func(a, b *Error) int {
			return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Field, b.Field))
		})
		errs = append(errs, v.errors...)
	}
	return errs.orNil()
}

// validator compares one object with the Go type of its kind.
type validator struct {
	object Object
	at     path
	errors Errors
}

func (v *validator) report(at path, reason Reason, predicate string) {
	field := at.String()
	err := v.object.ErrorAt(field, field+" "+predicate)
	err.Reason = reason
	v.errors = append(v.errors, err)
}

func (v *validator) child(key string) path {
	return append(slices.Clone(v.at), keyStep(key))
}

func (v *validator) wrongType(value any, want string) {
	v.report(v.at, "", "must be "+want+", not "+describe(value))
}

func (v *validator) checkChild(s step, value any, goType reflect.Type) {
	v.at = append(v.at, s)
	v.check(value, goType)
	v.at = v.at[:len(v.at)-1]
}

func (v *validator) check(value any, goType reflect.Type) {
	value = normalize(value)
	if value == nil {
		return
	}
	switch goType.Kind() {
	case reflect.Pointer:
		v.check(value, goType.Elem())
	case reflect.String:
		v.checkString(value)
	case reflect.Bool:
		if _, ok := value.(bool); !ok {
			v.wrongScalar(value, "true or false", value == "true" || value == "false")
		}
	case reflect.Int, reflect.Int32, reflect.Int64:
		v.checkInteger(value, goType)
	case reflect.Slice:
		v.checkList(value, goType.Elem())
	case reflect.Map:
		entries, ok := value.(map[string]any)
		if !ok {
			v.wrongType(value, "a map")
		}
		for key, entry := range entries {
			at := step{key: key, index: -1, freeForm: true}
			if v.maySpillSecret() && len(validation.IsConfigMapKey(key)) > 0 {
				v.reportSecretKey(at)
			} else {
				v.checkChild(at, entry, goType.Elem())
			}
		}
	case reflect.Struct:
		v.checkStruct(value, goType)
	}
}

func (v *validator) checkString(value any) {
	switch value.(type) {
	case string:
	case bool, int64, float64:
		written := "it"
		if !v.maySpillSecret() {
			written = strconv.Quote(fmt.Sprint(value))
			// The hint quotes the file's own spelling, because 0644 and 1.10 are read as 420 and 1.1.
			if _, node := v.object.locate(v.at.String()); node != nil && plainValue(node.Value) != nil {
				written = strconv.Quote(node.Value)
			}
		}
		v.report(v.at, "", "must be a string; write "+written+" in quotes")
	default:
		v.wrongType(value, "a string")
	}
}

func (v *validator) maySpillSecret() bool {
	return isSecret(v.object.Unstructured) && v.at[0].key != "metadata"
}

// reportSecretKey does not quote the key. In {password:value}, which lacks a space, the key holds the value.
func (v *validator) reportSecretKey(key step) {
	v.report(v.at, "", "has a key that is not valid; is a space missing after a colon?")
	v.errors[len(v.errors)-1].Line, _ = v.object.locate(append(slices.Clone(v.at), key).String())
}

func (v *validator) wrongScalar(value any, want string, onlyQuoted bool) {
	if onlyQuoted {
		v.report(v.at, "", "must be "+want+"; remove the quotes")
	} else {
		v.wrongType(value, want)
	}
}

func (v *validator) checkInteger(value any, goType reflect.Type) {
	switch number := value.(type) {
	case int64:
		if goType.OverflowInt(number) {
			v.report(v.at, "", fmt.Sprintf("does not fit in a %d-bit integer", goType.Bits()))
		}
	case float64:
		if number != math.Trunc(number) {
			v.report(v.at, "", "must be a whole number")
		} else if math.Abs(number) >= math.MaxInt64 || goType.OverflowInt(int64(number)) {
			v.report(v.at, "", fmt.Sprintf("does not fit in a %d-bit integer", goType.Bits()))
		}
	case string:
		_, err := strconv.Atoi(number)
		v.wrongScalar(value, "a number", err == nil)
	default:
		v.wrongType(value, "a number")
	}
}

func (v *validator) checkList(value any, itemType reflect.Type) {
	if itemType.Kind() == reflect.Uint8 {
		text, isString := value.(string)
		if _, err := base64.StdEncoding.DecodeString(text); !isString || err != nil {
			message := "must be a base64 string"
			if isSecret(v.object.Unstructured) {
				message += "; plain text belongs in stringData"
			}
			v.report(v.at, "", message)
		}
		return
	}
	items, ok := value.([]any)
	if !ok {
		v.wrongType(value, "a list")
	}
	for i, item := range items {
		v.checkChild(indexStep(i), item, itemType)
	}
}

func (v *validator) checkStruct(value any, goType reflect.Type) {
	known := fieldsOf(goType)
	if known == nil {
		v.checkEncoded(value, goType)
		return
	}
	fields, ok := value.(map[string]any)
	if !ok {
		v.wrongType(value, "a map")
	}
	for key, field := range fields {
		if len(v.at) == 0 && key == "status" {
			continue
		}
		if fieldType, ok := known[key]; ok {
			v.checkChild(keyStep(key), field, fieldType)
		} else {
			v.report(v.child(key), ReasonUnknownField, "is not a known field"+fieldHint(key, known))
		}
	}
}

// checkEncoded lets a type with its own JSON form judge the value. Its error is not shown: it may quote the value.
func (v *validator) checkEncoded(value any, goType reflect.Type) {
	data, err := json.Marshal(value)
	if err == nil && json.Unmarshal(data, reflect.New(goType).Interface()) == nil {
		return
	}
	want := "a valid " + goType.Name()
	switch goType {
	case reflect.TypeFor[resource.Quantity]():
		want = "a quantity such as 500m, 2 or 128Mi"
	case reflect.TypeFor[intstr.IntOrString]():
		want = "a whole number or a string"
	case reflect.TypeFor[metav1.Time]():
		want = "a time such as 2025-01-31T12:00:00Z"
	case reflect.TypeFor[metav1.MicroTime]():
		want = "a time such as 2025-01-31T12:00:00.000000Z"
	}
	v.report(v.at, "", "must be "+want)
}
