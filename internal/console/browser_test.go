package console

import (
	"context"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/landfall-dev/landfall/test/env/agenttest"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestInABrowser(t *testing.T) {
	t.Parallel()
	sandboxtest.Shared(t).NeedKubelet(t)
	inOneBrowser(t, map[string]func(*fixture, context.Context){
		"a Helm release breaks": helmReleaseBreaks, "rolling back and scaling": rollBackAndScale, "landfall ui": localConsole,
		"the agent loses its cluster": clusterIsLost, "landfall ui loses its cluster": localClusterIsLost,
		"following a run": followARun, "what matters is in sight": whatMattersIsInSight, "two replicas behind a proxy": behindAProxy,
	})
}

func helmReleaseBreaks(f *fixture, browser context.Context) {
	f.helmInstall("shop", app("v1", 2))
	account := f.user("get list watch", "*")
	b := f.agent(f.cluster.Kubeconfig()).newTab(browser)
	b.open("/")
	b.signIn("not-a-token")
	b.awaitText("[role=alert]", "The token is not valid")
	b.signIn(f.token(account))
	b.press("#releases a")
	b.awaitText("#verdict", "healthy")
	b.awaitLive()
	b.want("document.cookie + localStorage.length + sessionStorage.length", "00")

	b.awaitText(".box.fold", "2 Pods")
	b.press(".box.fold")
	b.await(`document.activeElement.matches(".box.handle")`)
	const deployment = `.box[href*="Deployment"]`
	b.press(deployment)
	b.wantInert("#yaml")
	b.await(`document.activeElement.id === "panel"`)
	b.focus(deployment)
	b.await(`(window.mark = "kept", $("#panel .body").scrollTop = 120, scrollTo(0, 40), scrollY === 40)`)

	f.kubectl("", "set", "env", "deployment/web", "BREAK=crash")
	b.awaitText("#verdict", "failed")
	b.awaitText("#problems", "FATAL: told to crash")
	b.awaitText("#problems", "exit 3")
	b.awaitText("#problems", "password is [redacted]")
	b.wantInert("#problems")
	b.await(fmt.Sprintf(`$(%q).textContent.includes("failed") && $(%[1]q + " use").getAttribute("href") === "#bad"`, deployment+".bad"))
	b.await(fmt.Sprintf(`((red, green, blue) => red > 150 && green < 130 && blue < 130)(...getComputedStyle($(%q)).fill.match(/\d+/g))`,
		deployment+" use"))
	b.want(`[window.mark, scrollY > 0, $("#panel .body").scrollTop > 0, Boolean($(".box.handle"))]`, "kept,true,true,true")
	b.want(fmt.Sprintf("document.activeElement.matches(%q)", deployment), "true")

	// The problem goes for a moment if the kubelet is slow to report the container's next exit.
	sandboxtest.Eventually(f, "a problem to last through a change of tab", func() bool {
		b.await(`(window.problem = $("#problems details"), problem.open = true)`)
		b.press("#problems summary")
		b.await(`!problem.open || !problem.isConnected`)
		b.press(`#panel a[href*="tab=logs"]`)
		b.wantInert("#log")
		b.press(`#panel a[href*="tab=events"]`)
		b.awaitText("#events", "ScalingReplicaSet")
		lasted, _ := b.eval("problem.isConnected")
		return lasted == "true"
	})
	b.want("problem.open", "false")
	b.do(chromedp.KeyEvent(kb.Escape))
	b.await(fmt.Sprintf(`!$("#panel") && document.activeElement.matches(%q)`, deployment))

	f.kubectl("", "delete", "serviceaccount", account)
	b.awaitText("[role=alert]", "Your session has ended")
}

func rollBackAndScale(f *fixture, browser context.Context) {
	f.apply("shop", app("v1", 1))
	f.apply("shop", app("v2", 1))
	account := f.user("*", "*")
	b := f.agent(f.cluster.Kubeconfig()).newTab(browser)
	b.open(b.release("shop") + "/history")
	b.signIn(f.token(account))
	b.awaitText(".diff .code .added", "lab/app:v2")
	b.press("#rollback")
	b.awaitText("h1", "Roll back shop to revision 1?")
	b.awaitText(".diff .code .added", "lab/app:v1")
	b.wantField("{.spec.template.spec.containers[0].image}", "lab/app:v2")
	b.press("#confirm")
	b.awaitText("#verdict", "succeeded")
	b.awaitText("#progress", "deployment/web configured")
	b.awaitText(".facts", account)
	b.wantField("{.spec.template.spec.containers[0].image}", "lab/app:v1")

	b.press("#target")
	b.press(`.box[href*="Deployment"]`)
	b.press("#Scale")
	b.await(`$("#replicas").value = "0"`)
	b.press("#confirm")
	b.awaitText("#verdict", "succeeded")
	b.wantField("{.spec.replicas}", "0")
	b.open(b.release("shop"))
	b.awaitText(`.box[href*="Deployment"]`, "drift")
	b.press("#drift")
	b.awaitText("#drifted", "spec.replicas")
	b.open("/jobs")
	b.awaitText("#jobs", "Scale deployment/web")
	b.press(".top button")
	b.await(`$("#token")`)
}

func (f *fixture) wantField(path, want string) {
	f.Helper()
	if got := f.kubectl("", "get", "deployment/web", "-o", "jsonpath="+path); got != want {
		f.Errorf("%s is %q, want %q", path, got, want)
	}
}

func localConsole(f *fixture, browser context.Context) {
	nodes, _ := f.cluster.SimulatedNodes(f, 1)
	f.kubectl("", "create", "configmap", "flags", "--from-literal=count=0")
	b := f.serve(f.cluster.Kubeconfig(), "ui").newTab(browser)
	b.do(chromedp.Navigate(b.url))
	b.awaitText("main", "No releases in "+f.namespace)

	b.press(`.top a[href="/changes"]`)
	b.awaitLive()
	count := 0
	sandboxtest.Eventually(f, "the feed to run", func() bool {
		count++
		f.kubectl("", "patch", "configmap/flags", "-p", fmt.Sprintf(`{"data": {"count": "%d"}}`, count))
		text, _ := b.eval(`$("#timeline").textContent`)
		return strings.Contains(text, "data.count")
	})
	f.kubectl("", "annotate", "configmap/flags", "note="+markup)
	b.wantInert("#timeline")
	b.typeInto("#kind", "pod")
	b.await(`location.search === "?kind=pod" && !$("#content").hasAttribute("aria-busy")`)
	b.awaitText("main", "No change matches")
	b.want(`[location.search, document.activeElement.value]`, "?kind=pod,pod")

	b.press(`.top a[href="/nodes"]`)
	b.press(fmt.Sprintf(`a[href="/nodes/%s"]`, nodes[0]))
	b.awaitText("main", nodes[0]+" can be drained")
	b.press("#drain")
	b.press("#confirm")
	b.awaitText("main", nodes[0]+" is drained")
	b.press("#target")
	b.awaitText("#verdict", "cordoned")
	b.awaitLive()

	agenttest.Check(f, b.process.Cmd.Process.Signal(syscall.SIGHUP))
	if code := b.process.ExitCode(f); code != 0 {
		f.Errorf("landfall ui exited with %d", code)
	}
	b.await(`$("#offline").checkVisibility()`)
	if left := sandboxtest.Must(os.ReadDir(b.temp))(f); len(left) > 0 {
		f.Errorf("left behind on disk: %v", left)
	}
	if left := f.kubectl("", "get", "secrets,leases,configmaps", "-o", "name"); strings.Contains(left, "landfall") {
		f.Errorf("left behind in the cluster: %s", left)
	}
}
