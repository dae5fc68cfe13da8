package release_test

import (
	"strings"
	"testing"
	"time"

	"github.com/landfall-dev/landfall/release"
	"github.com/landfall-dev/landfall/rollout"
)

func TestWhatGoesWithItsNamespaceOrCRDIsCreatedAgain(t *testing.T) {
	for container, input := range map[string][]string{
		"ns/NS-going": {namespace("NS-going"), in("NS-going", stays)},
		widgetCRDName: {widgetCRD(""), in("NS", widget("v1", "size: 1"))},
	} {
		t.Run(container, func(t *testing.T) {
			f := newFixture(t)
			f.removeLater(container)
			f.apply(shopFast, input...)
			f.edit(container, `{"metadata":{"finalizers":["example.com/slow"]}}`)
			f.remove(container)
			options := shopFast
			options.Progress = func(event rollout.Event) {
				if strings.Contains(event.Message, "deletion to finish") {
					f.eventually("the server's own finalizer to finish", func() bool {
						return !strings.Contains(f.kubectl("", "get", f.text(container), "-o", "jsonpath={.metadata.finalizers}"), "cleanup")
					})
					f.edit(container, `{"metadata":{"finalizers":null}}`)
				}
			}
			for _, object := range f.apply(options, input...).Objects {
				if object.Action != created {
					t.Errorf("%s is %s", object.ID.Short(), object.Action)
				}
			}
			f.kubectl(input[1], "get", "-f", "-", "-n", "")
		})
	}
}

func TestAnOperatorThatFailsIsTheVerdictRatherThanItsMissingKind(t *testing.T) {
	f := newFixture(t)
	f.sandbox.NeedKubelet(t)
	operator := deployment("operator", 1, badImage)
	f.fail(release.Options{}, operator) // so that a slow kubelet does not race the timeout
	operator = strings.Replace(operator, "metadata: {", "metadata: {labels: {changed: again}, ", 1)
	result := f.fail(release.Options{Policy: rollout.Policy{Timeout: 80 * time.Second}}, operator, widget("v1", ""))
	if result.Problems[0].Reason != "InvalidImageName" || result.Objects[1].Message != "not written" {
		t.Errorf("%+v", result)
	}
}

func TestARunThatStopsHalfWayHasAVerdict(t *testing.T) {
	f := newFixture(t)
	result, err := f.try(release.Options{SkipPreflight: true}, stays, deployment("web", -1, "a"), deployment("api", -1, "a"))
	if err == nil || result == nil || result.Verdict != rollout.Failed ||
		len(result.Problems) != 2 || result.Problems[1].Object.Name != "api" {
		t.Errorf("got %+v and %v, want a failure that names both objects", result, err)
	}
}
