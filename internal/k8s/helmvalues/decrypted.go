package helmvalues

import (
	"errors"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/manifest"
)

// Decrypted returns values that were encrypted in their files, as a Secret for a redactor.
func Decrypted(values []string) *unstructured.Unstructured {
	found := make([]any, len(values))
	for i, value := range values {
		found[i] = value
	}
	return secretOf(found)
}

// ConcealIn takes decrypted values out of the messages of input errors, in place. No other error of a reader quotes one.
func ConcealIn(err error, decrypted []string) {
	inputErrors, _ := errors.AsType[manifest.Errors](err)
	if len(inputErrors) == 0 || len(decrypted) == 0 {
		return
	}
	var redactor manifest.Redactor
	redactor.Add(Decrypted(decrypted))
	for _, inputError := range inputErrors {
		inputError.Message = redactor.Text(inputError.Message)
	}
}
