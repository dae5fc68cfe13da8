package release_test

import (
	"context"
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/release"
	"github.com/landfall-dev/landfall/rollout"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestARepeatedRollbackFinishesTheInterruptedOne(t *testing.T) {
	for name, at := range map[string]string{"as it writes": "PATCH /deployments/web", "as it prunes": "DELETE /configmaps/added"} {
		for _, interrupt := range []bool{true, false} {
			t.Run(fmt.Sprint(name, ", by Ctrl-C ", interrupt), func(t *testing.T) {
				f := newFixture(t)
				short := shopFast
				short.History = 2
				f.apply(short, configMap("conf", "a: good"), deployment("web", 0, "good"))
				f.apply(short, configMap("conf", "a: bad"), deployment("web", 0, "bad"), configMap("added", ""))
				ctx, stop := context.WithCancel(t.Context())
				defer stop()
				method, path, _ := strings.Cut(at, " ")
				relay := f.relay()
				relay.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
					if r.Method != method || !strings.HasSuffix(r.URL.Path, path) || r.URL.Query().Has("dryRun") {
						next.ServeHTTP(w, r)
					} else if interrupt {
						stop()
						panic(http.ErrAbortHandler)
					} else {
						http.Error(w, "not now", http.StatusMethodNotAllowed)
					}
				})
				if _, err := release.Rollback(ctx, f.cluster, 0, shopFast); err == nil {
					t.Fatal("the rollback was not stopped")
				}
				f.wantHistory("1 applied", "2 applied", "3 interrupted")
				_, err := release.Rollback(t.Context(), f.admin, 0, shopFast)
				f.must(err)
				f.wantField("cm/conf", "good", "data", "a")
				f.wantJSONPath("deploy/web", container+".image", "good")
				f.wantGone("cm/added")
			})
		}
	}
}

func TestARollbackSaysWhatItWillDoAndTheHistoryStaysLong(t *testing.T) {
	f := newFixture(t)
	web := func(image string) string { return deployment("web", 1, image) + "\n      nodeSelector: {zone: none}" }
	landfall := func(stdin string, args ...string) string {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), sandboxtest.Binary(t),
			append(args, "--wait=false", "-n", f.namespace, "--kubeconfig", f.sandbox.Kubeconfig())...)
		cmd.Stdin = strings.NewReader(stdin)
		output, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %v\n%s", args, err, output)
		}
		return string(output)
	}
	landfall(f.text(web("app:v1"), secret("db", "password: from-the-file")), "apply", "-f", "-", "--release=shop", "--history=100")
	for i := 2; i <= 12; i++ {
		f.apply(shopFast, web(fmt.Sprint("app:v", i)), secret("db", "password: from-the-file"))
	}
	f.kubectl("", "set", "image", "deploy/web", "app=app:hotfix")
	f.kubectl("", "scale", "deploy/web", "--replicas=3")
	f.edit("secret/db", `{"stringData":{"password":"rotated-by-hand"}}`)
	f.kubectl(secret("db", "hotfix: by-hand"), "apply", "-f", "-")
	notices := []string{`removes data.hotfix, which "kubectl-client-side-apply" added`, "back to revision 11", "revision 11 has app:v11",
		`.image, which "kubectl-set" changed: "app:hotfix" becomes "app:v11"`,
		`spec.replicas, which "kubectl" changed: 3 becomes 1`, `data.password, which "someone" changed`}

	preview := landfall("", "rollback", "shop", "--dry-run")
	f.wantText(preview, append(notices, "-      - image: app:hotfix", "+      - image: app:v11")...)
	if strings.Contains(preview, "rotated-by-hand") || strings.Contains(preview, "rolled away") {
		t.Errorf("too much was said:\n%s", preview)
	}
	f.wantField("deploy/web", "3", "spec", "replicas")
	f.wantText(landfall("", "rollback", "shop"), notices...)
	f.wantText(landfall("", "rollback", "shop"), "revision 12 was itself rolled away from, by revision 13")
	if history, err := release.History(t.Context(), f.cluster, "shop"); len(history) != 14 || err != nil {
		t.Errorf("%d revisions are kept, %v; want all 14", len(history), err)
	}

	// The setting can change without any object changing.
	f.apply(release.Options{Name: "shop", Policy: noWait, History: 2}, web("app:v12"), secret("db", "password: from-the-file"))
	f.wantHistory("13 applied", "14 applied")
}

// beforeRollback returns a Progress that holds an automatic rollback back until wait returns.
func (f *fixture) beforeRollback(wait func()) func(rollout.Event) {
	return func(event rollout.Event) {
		if event.Type == rollout.EventRollback {
			wait()
		}
	}
}
