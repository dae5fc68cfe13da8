package klovercloud_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/test/env/agenttest"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

var check = agenttest.Check

type call struct {
	route string
	body  gjson.Result
}

// standIn is KloverCloud's API service. It fails every seventh report once.
type standIn struct {
	t *testing.T

	mu      sync.Mutex
	waiting []string
	calls   []call
	posts   int
}

func (s *standIn) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, _ := io.ReadAll(request.Body)
	s.mu.Lock()
	defer s.mu.Unlock()
	route, prefixed := strings.CutPrefix(request.URL.Path, "/api/v1")
	if !prefixed || request.Header.Get("token") != "agent-token" {
		s.t.Errorf("%s came with the token %q", request.URL, request.Header.Get("token"))
	}
	if request.Method == http.MethodGet {
		query := request.URL.Query()
		countFits := slices.Contains([]string{"1", "2"}, query.Get("count"))
		if route != "/process_life_cycle_events" || query.Get("agent") != "edge" || !countFits {
			s.t.Errorf("got GET %s", request.URL)
		}
		fmt.Fprintf(w, `{"data": [%s]}`, strings.Join(s.waiting, ","))
		s.waiting = nil
		return
	}
	s.posts++
	if s.posts%7 == 1 {
		w.WriteHeader(http.StatusServiceUnavailable)
	} else {
		s.calls = append(s.calls, call{route, gjson.ParseBytes(body)})
	}
}

func (s *standIn) matching(matches func(call) bool) []call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.calls), func(c call) bool { return !matches(c) })
}

// reports waits for a process's last call. It returns one line a call, with runs of progress folded, and all logs.
func (s *standIn) reports(process string) (lines []string, logs string) {
	var calls []call
	sandboxtest.Eventually(s.t, "the end of "+process, func() bool {
		calls = s.matching(func(c call) bool {
			return c.body.Get("process_id").String() == process || c.body.Get("events.0.process_id").String() == process
		})
		return len(calls) > 0 && calls[len(calls)-1].route == "/process_life_cycle_events"
	})
	fields := map[string]string{
		"/logs":                      "[footmark,step,claim]",
		"/processes_events":          "[data.footmark,data.status,data.step,data.claim,company_id,data.company_id]",
		"/process_life_cycle_events": "events.#.[step,status,next,agent]",
	}
	for i, c := range calls {
		if c.route == "/processes_events" && c.body.Get("data.log").String() != calls[i-1].body.Get("log").String() {
			s.t.Errorf("%s does not follow its log line", c.body)
		}
		logs += c.body.Get("log").String() + "\n"
		if line := c.route + " " + c.body.Get(fields[c.route]).Raw; i < 4 || !strings.Contains(line, "update_resource") {
			lines = append(lines, line)
		}
	}
	return lines, logs
}

func wantReports(status, last string) []string {
	return []string{
		`/logs ["init_agent_job","deploy",3]`, `/processes_events ["init_agent_job","INITIALIZING","deploy","3","c1","c1"]`,
		`/logs ["update_resource","deploy",3]`, `/processes_events ["update_resource","PROCESSING","deploy","3","c1","c1"]`,
		`/logs ["post_agent_job","deploy",3]`, `/processes_events ["post_agent_job","` + status + `","deploy","3","c1","c1"]`,
		"/process_life_cycle_events " + last,
	}
}

func TestTheServiceSeesTheRightCalls(t *testing.T) {
	cluster := sandboxtest.Shared(t)
	cluster.NeedKubelet(t)
	namespace := cluster.Namespace(t)
	work := func(process, descriptors, more string) string {
		return fmt.Sprintf(`{"step": "deploy", "process_id": %q, "claim": 3, "descriptors": %s,
			"type": "deployment", "name": "web", "namespace": %q, "replica": 9, %s,
			"pipeline": {"_metadata": {"company_id": "c1"}, "steps": [{"name": "deploy", "next": ["smoke"]}, {"name": "smoke"}]}}`,
			process, descriptors, namespace, more)
	}
	secret := `{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}, "stringData": {"password": "hunter2-hunter2"}}`
	service := &standIn{t: t, waiting: []string{
		work("p1", "["+secret+","+agenttest.Deployment("placeholder:0", 1, "")+"]", `"images": ["lab/app:v2", "lab/app:v3"]`),
		work("p2", "null", `"images": ["`+cluster.Registry()+`/lab/app:nope"]`),
	}}
	server := httptest.NewServer(service)
	t.Cleanup(server.Close)
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	check(t, err)
	public := pem.EncodeToMemory(&pem.Block{Type: "RSA PUBLIC KEY", Bytes: x509.MarshalPKCS1PublicKey(&key.PublicKey)})
	agent := agenttest.StartAgent(t, cluster, namespace, []string{
		"API_SERVICE_URL=" + server.URL + "/api/v1", "AGENT_NAME=edge", "TOKEN=agent-token", "PULL_SIZE=2", "PUBLIC_KEY=" + string(public),
		"ENABLE_AUTHENTICATION=false", "LIGHTHOUSE_ENABLED=true", "TERMINAL_BASE_URL=https://terminal.example.com", "TERMINAL_API_VERSION=v1",
	}, "--state", t.TempDir(), "--klovercloud-as", agenttest.NewAccount(t, cluster, namespace).User)

	lines, logs := service.reports("p1")
	want := wantReports("SUCCESSFUL", `[["deploy","completed",["smoke"],"edge"],["smoke","queued",null,"edge"]]`)
	if diff := cmp.Diff(want, lines); diff != "" || !strings.Contains(logs, "lab/app:v3 is left out") {
		t.Errorf("a job that succeeds:\n%s\n%s", diff, logs)
	}
	lines, logs = service.reports("p2")
	want = wantReports("FAILED", `[["deploy","failed",["smoke"],"edge"]]`)
	if diff := cmp.Diff(want, lines); diff != "" || !strings.Contains(logs, "lab/app:nope") {
		t.Errorf("a job that fails:\n%s\n%s", diff, logs)
	}
	const registration = `{"name":"edge","api_version":"v1","terminal_base_url":"https://terminal.example.com"}`
	if got := service.matching(func(c call) bool { return c.route == "/agents" }); len(got) != 1 || got[0].body.Raw != registration {
		t.Errorf("the registration: %v", got)
	}

	sign := func(method jwt.SigningMethod, key any, expires time.Duration) string {
		token, err := jwt.NewWithClaims(method, jwt.MapClaims{"exp": time.Now().Add(expires).Unix()}).SignedString(key)
		check(t, err)
		return token
	}
	valid, mend := sign(jwt.SigningMethodRS512, key, time.Hour), work("p3", "null", `"images": ["lab/app:v2"], "rollout_restart": true`)
	for _, c := range []struct {
		token, body string
		status      int
		want        string
	}{
		{"", mend, 401, `"status":"error"`},
		{sign(jwt.SigningMethodRS512, key, -time.Hour), mend, 401, `"status":"error"`},
		{sign(jwt.SigningMethodHS256, public, time.Hour), mend, 401, `"status":"error"`},
		{valid, mend, 200, `{"_metadata":null,"data":"","message":"deployment/web: healthy","status":"success"}`},
		{
			valid, work("p4", `[{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "Bad_Name"}}]`, `"images": ["lab/app:v1"]`),
			400, "Bad_Name",
		},
		{valid, `{"process_id": "p5", "type": "cronjob", "name": "web", "pipeline": null}`, 400, "is not deployment"},
	} {
		request, _ := http.NewRequestWithContext(t.Context(), "POST", agent.URL+"/api/v1/resources", strings.NewReader(c.body))
		request.Header.Set("token", c.token)
		response, err := http.DefaultClient.Do(request)
		check(t, err)
		answer, _ := io.ReadAll(response.Body)
		check(t, response.Body.Close())
		if response.StatusCode != c.status || !strings.Contains(string(answer), c.want) {
			t.Errorf("got %s %s, want %d %s", response.Status, answer, c.status, c.want)
		}
	}
	if health, err := http.Get(agent.URL + "/health"); err != nil || health.Body.Close() != nil || health.StatusCode != 200 {
		t.Errorf("GET /health: %v, %v", health, err)
	}

	web, err := cluster.Client().AppsV1().Deployments(namespace).Get(t.Context(), "web", metav1.GetOptions{})
	check(t, err)
	template := web.Spec.Template
	if diff := cmp.Diff([]any{
		map[string]string{"own": "label", "klovercloud_ci": "enabled", "company": "c1", "process_id": "p3", "claim": "3"},
		map[string]string{"app": "web", "klovercloud_ci": "enabled", "company": "c1"}, "lab/app:v2", int32(1), 1, "3",
	}, []any{
		web.Labels, template.Labels, template.Spec.Containers[0].Image, *web.Spec.Replicas,
		len(template.Annotations), web.Annotations["deployment.kubernetes.io/revision"],
	}); diff != "" {
		t.Errorf("the Deployment after three rollouts:\n%s", diff)
	}

	for _, want := range [][3]string{
		{"ADD", `{"agent":"edge","object":"secret","type":"secret"}`, "body"},
		{"ADD", `{"agent":"edge","object":"replicaset","type":"replicaSet"}`, "body"},
		{"UPDATE", `{"agent":"edge","object":"deployment","type":"deployment"}`, "body.old_k8s_obj"},
		{"UPDATE", `{"agent":"edge","object":"pod","type":"pod"}`, "body.new_k8s_obj"},
		{"DELETE", `{"agent":"edge","object":"pod","type":"pod"}`, "body"},
		{"ADD", `{"agent":"edge","object":"event"}`, "body"},
	} {
		sandboxtest.Eventually(t, fmt.Sprint("the kube event ", want), func() bool {
			return len(service.matching(func(c call) bool {
				return c.route == "/kube_events" && c.body.Get("header").Raw == `{"command":"`+want[0]+`","extras":`+want[1]+`,"offset":0}` &&
					c.body.Get(want[2]+".metadata.namespace").String() == namespace
			})) > 0
		})
	}
	if leaks := service.matching(func(c call) bool {
		return strings.Contains(c.body.Raw, "hunter2") || strings.Contains(c.body.Raw, "aHVudGVy")
	}); len(leaks) > 0 {
		t.Errorf("a Secret's value was sent: %v", leaks)
	}
}
