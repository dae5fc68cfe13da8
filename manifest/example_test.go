package manifest_test

import (
	"fmt"
	"log"

	"github.com/landfall-dev/landfall/manifest"
)

func ExampleValidate() {
	objects, err := manifest.Parse("web.yaml", []byte(`apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations:
    scrape: true
spec:
  replica: 2
`))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(manifest.Validate(objects))
	// Output:
	// web.yaml:6: Deployment web: metadata.annotations["scrape"] must be a string; write "true" in quotes
	// web.yaml:8: Deployment web: spec.replica is not a known field; did you mean "replicas"?
}

func ExampleRedactor() {
	objects, err := manifest.Parse("db.yaml", []byte(`{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: hunter2}}`))
	if err != nil {
		log.Fatal(err)
	}
	var redactor manifest.Redactor
	redactor.Add(objects[0].Unstructured)
	fmt.Println(redactor.Text("cannot log in with hunter2 (aHVudGVyMg==)"))
	// Output: cannot log in with [redacted] ([redacted])
}
