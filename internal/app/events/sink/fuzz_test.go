package sink

import (
	"net/url"
	"strings"
	"testing"
)

func FuzzAddress(f *testing.F) {
	f.Add("https", "p@ss/word", "example.com/hook?a=b")
	f.Add("nats", "", "a:4222,[::1]:4222/cluster.changes?tls=true")
	f.Add("kafka", ",", "a,b/topic?sasl=plain&x")
	f.Fuzz(func(t *testing.T, scheme, password, rest string) {
		const secret = "s3cret"
		if _, err := parseAddress(&Options{URL: scheme + password + rest}); err != nil && len(err.Error()) > 100 {
			t.Errorf("the error quotes the URL: %v", err)
		}
		if strings.ContainsAny(scheme, ":/?#") || strings.Contains(strings.ToLower(scheme+rest), secret) {
			return
		}
		options := Options{URL: scheme + "://" + url.UserPassword("ci", password+secret).String() + "@" + rest}
		a, err := parseAddress(&options)
		switch {
		case err != nil && strings.Contains(err.Error(), secret):
			t.Errorf("the error holds the password: %v", err)
		case err != nil:
		case strings.Contains(a.String()+strings.Join(a.hosts, ","), secret) || a.Hostname() == "":
			t.Errorf("got %s on %q", a, a.hosts)
		case options.Username != "ci" || !strings.HasPrefix(options.Password, password+secret):
			t.Errorf("got the user %q with %q", options.Username, options.Password)
		}
	})
}

func FuzzRetryAfter(f *testing.F) {
	for _, seed := range []string{"3", "4294967295", "-1", "Fri, 31 Dec 9999 23:59:59 GMT", "Sunday, 06-Nov-94 08:49:37 GMT"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, header string) {
		if pause := retryAfter(header); pause < 0 {
			t.Errorf("got %s", pause)
		}
	})
}
