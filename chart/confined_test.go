package chart

import (
	"net/url"
	"testing"

	"github.com/landfall-dev/landfall/internal/base/filescope"
	"github.com/landfall-dev/landfall/internal/source/chartfiles"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// The addresses are only judged. Nothing is dialled.
func TestConfinedScopeRefusesLinkLocalHosts(t *testing.T) {
	scope := sandboxtest.Must(filescope.Confined(t.TempDir()))(t)
	defer scope.Close()
	for host, isRefused := range map[string]bool{
		"169.254.7.7:80": true, "169.254.7.7": true, "[::ffff:169.254.7.7]:80": true, "[fe80::7%eth0]:443": true,
		"127.0.0.1:5000": false, "192.0.2.7:443": false, "charts.invalid": false,
	} {
		if err := checkHost(filescope.With(t.Context(), scope), host); (err != nil) != isRefused || checkHost(t.Context(), host) != nil {
			t.Errorf("%s: got %v; want a refusal, and only in a confined scope: %t", host, err, isRefused)
		}
	}
}

func TestGivenLoginIsNotSentInTheClear(t *testing.T) {
	login := chartfiles.Login{Username: "owner", Password: "word"}
	f := finder{given: map[string]chartfiles.Login{"charts.invalid": login, "127.0.0.1:5000": login}}
	for address, isSent := range map[string]bool{
		"https://Charts.invalid/a": true, "http://127.0.0.1:5000": true,
		"http://charts.invalid": false, "https://charts.invalid:8443": false, "https://other.charts.invalid": false,
	} {
		if got := f.loginAt(sandboxtest.Must(url.Parse(address))(t)); (got == login) != isSent {
			t.Errorf("%s: got %v", address, got)
		}
	}
}
