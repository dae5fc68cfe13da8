package console

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/landfall-dev/landfall/internal/app/project"
	"github.com/landfall-dev/landfall/test/env/agenttest"
	"github.com/landfall-dev/landfall/test/env/gitserver"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// The environments are not in the order of promotion.
const stagedProject = `
releases: {web: {files: [web.yaml]}}
environments:
  production: {contexts: [paris, tokyo, closed], branch: production, after: staging, soak: 1h}
  staging: {contexts: [staging], branch: main}
`

// checkout is a folder, and a kubeconfig whose contexts lead to the one cluster.
type checkout struct {
	*fixture
	dir, kubeconfig string
	config          *clientcmdapi.Config
}

func (f *fixture) newCheckout() *checkout {
	c := &checkout{f, f.TempDir(), filepath.Join(f.TempDir(), "kubeconfig"), clientcmdapi.NewConfig()}
	c.config.CurrentContext = "staging"
	c.addContext("staging", f.cluster.Config(), f.namespace)
	return c
}

func (c *checkout) addContext(name string, config *rest.Config, namespace string) {
	saved := sandboxtest.Must(clientcmd.LoadFromFile(sandboxtest.WriteKubeconfig(c, config)))(c)
	current := saved.Contexts[saved.CurrentContext]
	c.config.Clusters[name], c.config.AuthInfos[name] = saved.Clusters[current.Cluster], saved.AuthInfos[current.AuthInfo]
	c.config.Contexts[name] = &clientcmdapi.Context{Cluster: name, AuthInfo: name, Namespace: namespace}
	agenttest.Check(c, clientcmd.WriteToFile(*c.config, c.kubeconfig))
}

func (c *checkout) environment() []string {
	return append(gitserver.Environment(), "KUBECONFIG="+c.kubeconfig, "GITHUB_STEP_SUMMARY=")
}

func (c *checkout) command(program string, args ...string) (string, error) {
	cmd := exec.CommandContext(c.Context(), program, args...)
	cmd.Dir, cmd.Env = c.dir, append(os.Environ(), c.environment()...)
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func (c *checkout) must(program string, args ...string) {
	c.Helper()
	if output, err := c.command(program, args...); err != nil {
		c.Fatalf("%s %v: %v\n%s", program, args, err, output)
	}
}

func (c *checkout) write(content string) {
	agenttest.Check(c, os.WriteFile(filepath.Join(c.dir, project.FileName), []byte(content), 0o600))
}

// ui starts the console in the folder.
func (c *checkout) ui() *server {
	s := &server{fixture: c.fixture}
	s.process = agenttest.Start(c, append(c.environment(), "TMPDIR="+c.TempDir()),
		"sh", "-c", `cd "$0" && exec "$1" ui`, c.dir, sandboxtest.Binary(c))
	found := printedURL.FindStringSubmatch(s.process.Await(c, "://127.0.0.1:"))
	s.url, s.base = found[0], found[1]
	return s
}

func followAPromotion(f *fixture, browser context.Context) {
	source, first := startSource(f.T, stagedProject)
	c := f.newCheckout()
	c.must("git", "clone", "--quiet", withLogin(source), ".")
	// Nothing shows that paris is the console's cluster: it has another address, and its user may not read kube-system.
	paris, silent := &fixture{f.T, f.cluster, f.cluster.Namespace(f)}, f.cluster.Relay(f)
	everything := rbacv1.PolicyRule{APIGroups: []string{"", "*"}, Verbs: []string{"*"}, Resources: []string{"*"}}
	c.addContext("paris", f.cluster.Relay(f).Route(f.cluster.User(f, paris.namespace, everything)), paris.namespace)
	c.addContext("tokyo", silent.Config(), "default")
	c.addContext("closed", f.cluster.User(f, f.namespace), f.namespace)
	silent.Stall()
	c.must(sandboxtest.Binary(f), "sync", "--once", "--env", "staging", withLogin(source))
	paris.apply("web", webSettings("old")["web.yaml"])

	b := c.ui().newTab(browser)
	b.do(chromedp.Navigate(b.url))
	b.press(`.top a[href="/environments"]`)
	cell := func(label string) string { return fmt.Sprintf(`#environments td[data-label=%q]`, label) }
	b.awaitText(cell("staging")+" a", first[:7])
	b.awaitText(cell("staging"), "healthy")
	b.awaitText(cell("production on paris"), "revision 1")
	b.want(fmt.Sprintf("$(%q)", cell("production on paris")+" a"), "null")
	b.awaitText(cell("production on closed"), "not allowed")
	b.want(`$("#environments th b").textContent`, "staging")
	b.awaitText("#promotion-production", "has not passed staging, and soaks until")
	b.want(`$("#promotion-production pre")`, "null")

	c.write(strings.Replace(stagedProject, ", soak: 1h", "", 1))
	b.awaitText("#promotion-production", "Would promote "+first[:7]+" from staging to production")
	b.awaitText("#promotion-production pre", "landfall promote production")
	b.want(fmt.Sprintf("document.documentElement.outerHTML.includes(%q)", password), "false")
	if head := source.Head("production"); head != "" {
		f.Errorf("the page moved the branch to %s", head)
	}

	// Without a branch, the gate is that of deploy.
	c.write(strings.Replace(stagedProject, "branch: production, after: staging, soak: 1h", "after: staging", 1))
	b.awaitText("#promotion-production pre", "landfall deploy production")

	c.must(sandboxtest.Binary(f), "suspend", "web", "--reason", markup)
	b.awaitText(cell("staging"), "suspended by")
	b.wantInert(cell("staging"))

	b.awaitText("#context-warnings", "For production on tokyo, the cluster cannot be read")
	silent.Restore()
	b.awaitText(cell("production on tokyo"), "not deployed")

	b.do(chromedp.EmulateViewport(375, 700))
	b.await(`document.documentElement.scrollWidth <= innerWidth`)
	b.do(chromedp.EmulateViewport(780, 700))
	b.await(`document.documentElement.scrollWidth <= innerWidth`)
	b.press(cell("staging") + " a")
	b.awaitText("h1", "web")
}

func TestABrokenProjectStopsTheConsoleOnlyIfItWasNamed(t *testing.T) {
	t.Parallel()
	c := newFixture(t).newCheckout()
	c.write("releases: {web: {filez: [web.yaml]}}")
	if output, err := c.command(sandboxtest.Binary(t), "ui", "--file", "."); err == nil || !strings.Contains(output, "filez") {
		t.Errorf("ui --file gave %v:\n%s", err, output)
	}
	s := c.ui()
	user := s.newClient()
	user.send(strings.TrimPrefix(s.url, s.base), nil)
	user.await("/environments", "landfall.yaml:1")

	agenttest.Check(t, os.WriteFile(filepath.Join(c.dir, "web.yaml"), nil, 0o600))
	c.write("releases: {web: {files: [web.yaml]}}\nenvironments: {staging: {contexts: [misspelt]}}")
	user.await("/environments", `context "misspelt" does not exist`)

	agenttest.Check(t, os.Remove(filepath.Join(c.dir, project.FileName)))
	if strings.Contains(user.send("/jobs", nil).text, "/environments") {
		t.Error("the navigation has environments without a project")
	}
}

func TestACommandMeansWhatTheConsoleShows(t *testing.T) {
	t.Parallel()
	p := &Project{Flags: []string{"--file", "it's here"}, ClusterFlags: []string{"--context", "lab"}}
	for want, reached := range map[string]project.Environment{
		`landfall promote production --file 'it'\''s here'`:               {Contexts: []string{"staging"}},
		`landfall promote production --file 'it'\''s here' --context lab`: {},
	} {
		if got := p.command(reached, "promote", "production"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
