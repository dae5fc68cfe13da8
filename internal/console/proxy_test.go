package console

import (
	"context"
	"crypto/tls"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"

	"github.com/landfall-dev/landfall/test/env/agenttest"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// behindAProxy sends each request to the other of two replicas, of which one speaks TLS itself.
func behindAProxy(f *fixture, browser context.Context) {
	f.apply("shop", app("v1", 0))
	agent := []string{"agent", "--listen", "127.0.0.1:0", "--nats", agenttest.StartNATS(f, "")}
	replicas := []*server{
		f.serve(f.cluster.Kubeconfig(), agent...),
		f.serve(f.cluster.Kubeconfig(), append(agent, "--tls-name", "localhost")...),
	}
	var turn, alive atomic.Int64
	alive.Store(2)
	transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}} // the agent has signed its own
	f.Cleanup(transport.CloseIdleConnections)
	proxy := httptest.NewUnstartedServer(&httputil.ReverseProxy{
		Transport: transport,
		Rewrite: func(request *httputil.ProxyRequest) {
			target, _ := url.Parse(replicas[turn.Add(1)%alive.Load()].base) // it matched printedURL
			request.SetURL(target)
			request.SetXForwarded()
			request.Out.Host = request.In.Host
		},
	})
	proxy.EnableHTTP2 = true
	proxy.StartTLS()
	f.Cleanup(proxy.Close)

	b := (&server{fixture: f, base: proxy.URL}).newTab(browser)
	b.open(b.release("shop"))
	b.signIn(f.token(f.user("*", "*")))
	b.press(`.box[href*="Deployment"]`)
	b.press("#Restart")
	b.press("#confirm")
	b.awaitText("#verdict", "succeeded")
	job := sandboxtest.Must(b.eval("location.pathname"))(f)
	for range 3 {
		b.open(job)
		b.awaitText("#progress", "deployment/web")
		b.awaitLive()
	}

	b.open(b.release("shop"))
	b.awaitLive()
	alive.Store(1)
	replicas[1].process.Kill()
	proxy.CloseClientConnections()
	f.kubectl("", "delete", "service/web")
	b.awaitText("#verdict", "failed")
	b.awaitLive()
	b.press(".top button")
	b.await(`$("#token")`)
}
