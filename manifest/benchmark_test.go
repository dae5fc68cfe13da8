package manifest_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/landfall-dev/landfall/manifest"
)

// BenchmarkRead compares reading and checking 500 objects with only decoding them the way kubectl does.
func BenchmarkRead(b *testing.B) {
	var data []byte
	for i := range 500 {
		data = fmt.Appendf(data, `---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app-%d
spec:
  replicas: 2
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
      - name: app
        image: example.com/app:v1
        ports:
        - containerPort: 8080
        resources:
          requests: {cpu: 100m, memory: 64Mi}
`, i)
	}
	b.Run("manifest", func(b *testing.B) {
		for b.Loop() {
			objects, err := manifest.Parse("f", data)
			if err := errors.Join(err, manifest.Validate(objects)); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("apimachinery", func(b *testing.B) {
		for b.Loop() {
			decoder := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(data), 4096)
			var err error
			for err == nil {
				err = decoder.Decode(&unstructured.Unstructured{})
			}
			if !errors.Is(err, io.EOF) {
				b.Fatal(err)
			}
		}
	})
}

func BenchmarkRedactorText(b *testing.B) {
	line := strings.Repeat("connection to db refused, password-of nobody; ", 4)
	for _, count := range []int{1, 10_000} {
		b.Run(fmt.Sprint(count, " secrets"), func(b *testing.B) {
			var redactor manifest.Redactor
			for i := range count {
				redactor.Add(secretWith("stringData", fmt.Sprint("password-", i)))
			}
			for b.Loop() {
				redactor.Text(line)
			}
		})
	}
}
