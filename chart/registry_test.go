package chart

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/landfall-dev/landfall/internal/source/endpoint"
	"github.com/landfall-dev/landfall/test/env/sandbox"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func registryLogins(host, login string) string {
	return fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, host, base64.StdEncoding.EncodeToString([]byte(login)))
}

// push has Helm log in to a registry and push charts, each given as "NAME VERSION", under private/.
func (w workstation) push(host string, charts ...string) {
	w.t.Helper()
	w.packageCharts(charts...)
	w.helm("registry", "login", host, "--plain-http", "--username", sandbox.RegistryUser, "--password", sandbox.RegistryPassword)
	for _, chart := range charts {
		w.helm("push", "site/"+strings.Replace(chart, " ", "-", 1)+".tgz", "oci://"+host+"/private", "--plain-http")
	}
}

func TestARegistryThatHelmPushedTo(t *testing.T) {
	t.Parallel()
	w := newWorkstation(t)
	registry, tampered := sandbox.NewRegistry(), atomic.Bool{}
	server := serveOnLoopback(t, http.HandlerFunc(func(response http.ResponseWriter, r *http.Request) {
		if tampered.Load() && strings.Contains(r.URL.Path, "/blobs/") {
			// Without a length, only the digest can give the content away.
			response.(http.Flusher).Flush()
			_, _ = response.Write([]byte(shopArchive))
			return
		}
		registry.ServeHTTP(response, r)
	}))
	host := server.Listener.Addr().String()
	w.push(host, "shop 1.0.0", "shop 1.1.0+build.7", "shop 2.0.0-rc.1", "old v0.1.0")
	shop := "oci://" + host + "/private/shop"

	w.finds(shop, Source{}, "shop 1.1.0+build.7")
	w.finds(shop, Source{Version: "1.0", PlainHTTP: true}, "shop 1.0.0")
	w.finds(shop, Source{Version: "1.1.0+build.7"}, "shop 1.1.0+build.7")
	w.finds(shop+":1.1.0_build.7", Source{}, "shop 1.1.0+build.7")
	w.finds("shop", Source{Repo: "oci://" + host + "/private/", Version: ">1.1.0-0"}, "shop 2.0.0-rc.1")
	w.finds("oci://"+host+"/private/old", Source{}, "old v0.1.0")
	w.finds("shop", Source{Repo: serveOnLoopback(t, tree{"index.yaml": shopIndex(shop + ":1.0.0")}).URL}, "shop 1.0.0")
	w.refuses(shop, Source{Version: "3.0.0"}, "the newest is 1.1.0+build.7")
	w.refuses(shop+":latest", Source{}, `no tag "latest"; the newest version is 1.1.0+build.7`)
	w.refuses(shop+":1.0.0", Source{Version: "1.1.0"}, "give only one")
	w.refuses(shop+"s", Source{}, "no such chart")
	mustDo(t, remote.Write(sandboxtest.Must(name.ParseReference(host+"/image:1.0.0"))(t), empty.Image))
	w.refuses("oci://"+host+"/image:1.0.0", Source{}, "not a chart")

	stranger := newWorkstation(t)
	stranger.refuses(shop, Source{}, "401 Unauthorized; check the chart's name, or log in with `helm registry login "+host)
	tree{"helm/registry/config.json": registryLogins(host, "sesame")}.writeTo(t, stranger.home)
	stranger.refuses(shop, Source{}, "config.json is damaged")
	tree{".docker/config.json": registryLogins(host, sandbox.RegistryUser+":"+sandbox.RegistryPassword)}.writeTo(t, stranger.home)
	stranger.finds(shop, Source{}, "shop 1.1.0+build.7")
	tampered.Store(true)
	stranger.fails(shop+":2.0.0-rc.1", Source{}, "the download has the digest")
	tree{"helm/registry/config.json": registryLogins(host, "sandbox:wrong-sesame")}.writeTo(t, stranger.home)
	stranger.refuses(shop, Source{}, "the credentials for "+host+" in "+stranger.path("helm"))

	tag := sandboxtest.Must(name.ParseReference(host + "/private/shop:1.0.0"))(t)
	login := remote.WithAuth(&authn.Basic{Username: sandbox.RegistryUser, Password: sandbox.RegistryPassword})
	pin := "@" + sandboxtest.Must(remote.Head(tag, login))(t).Digest.String()
	tampered.Store(false)
	fresh := newWorkstation(t)
	tree{".docker/config.json": registryLogins(host, sandbox.RegistryUser+":"+sandbox.RegistryPassword)}.writeTo(t, fresh.home)
	fresh.finds(shop+pin, Source{}, "shop 1.0.0")
	server.Close()
	fresh.finds(shop+":1.0.0"+pin, Source{}, "shop 1.0.0")
	fresh.refuses(shop+":1.1.0"+pin, Source{}, "its version is 1.0.0")
}

func TestARegistryThatAsksForAPassword(t *testing.T) {
	t.Parallel()
	w := newWorkstation(t)
	host := serveOnLoopback(t, withPassword(sandbox.NewRegistry())).Listener.Addr().String()
	w.refuses("oci://"+host+"/shop", Source{}, "401 Unauthorized")
	tree{"helm/registry/config.json": registryLogins(host, "me:open-sesame"), "shop.tgz": shopArchive}.writeTo(t, w.home)
	w.helm("push", "shop.tgz", "oci://"+host, "--plain-http")
	w.finds("oci://"+host+"/shop", Source{}, "shop 1.0.0")
}

func TestOnlyLoopbackFallsBackToPlainHTTP(t *testing.T) {
	t.Parallel()
	for host, want := range map[string]bool{
		"localhost:5000": true, "127.0.0.1": true, "[::1]:5000": true, "localhost.example.com": false, "192.0.2.1:5000": false,
	} {
		if endpoint.IsLoopback(host) != want {
			t.Errorf("%s: want %t", host, want)
		}
	}
}
