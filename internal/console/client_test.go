package console

import (
	"bufio"
	"crypto/tls"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"sync"

	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// client is a browser without a script. It follows no redirect.
type client struct {
	*server
	http *http.Client
}

type reply struct {
	*http.Response
	text string
}

func (s *server) newClient() *client {
	transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}} // the agent has signed its own
	s.Cleanup(transport.CloseIdleConnections)
	return &client{s, &http.Client{
		Jar: sandboxtest.Must(cookiejar.New(nil))(s), Transport: transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

func (s *server) signedIn(token string) *client {
	s.Helper()
	c := s.newClient()
	c.wantStatus(c.send("/signin", url.Values{"token": {token}}), http.StatusSeeOther)
	return c
}

func (c *client) begin(path string, form url.Values, headers ...string) *http.Response {
	c.Helper()
	method := http.MethodGet
	if form != nil {
		method = http.MethodPost
	}
	request := sandboxtest.Must(http.NewRequestWithContext(c.Context(), method, c.base+path, strings.NewReader(form.Encode())))(c)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	request.Host = request.Header.Get("Host")
	return sandboxtest.Must(c.http.Do(request))(c)
}

// send posts a form, or with none gets a page.
func (c *client) send(path string, form url.Values, headers ...string) reply {
	c.Helper()
	response := c.begin(path, form, headers...)
	defer func() { _ = response.Body.Close() }()
	return reply{response, html.UnescapeString(string(sandboxtest.Must(io.ReadAll(response.Body))(c)))}
}

func (c *client) wantStatus(got reply, want int) reply {
	c.Helper()
	if got.StatusCode != want {
		c.Fatalf("%s %s: status %d, want %d\n%s", got.Request.Method, got.Request.URL, got.StatusCode, want, got.text)
	}
	return got
}

// await returns a page once it holds a text.
func (c *client) await(path, text string) (page string) {
	c.Helper()
	defer func() {
		if !strings.Contains(page, text) {
			c.Log(page)
		}
	}()
	sandboxtest.Eventually(c, text+" on "+path, func() bool {
		page = c.send(path, nil).text
		return strings.Contains(page, text)
	})
	return page
}

var hiddenField = regexp.MustCompile(`type="hidden" name="(\w+)" value="([^"]*)"`)

func (c *client) formOf(path string) url.Values {
	form := url.Values{}
	for _, field := range hiddenField.FindAllStringSubmatch(c.wantStatus(c.send(path, nil), http.StatusOK).text, -1) {
		form.Set(field[1], field[2])
	}
	return form
}

// stream opens a page's stream, and returns a function that waits for a text in it.
func (c *client) stream(path string) (await func(text string)) {
	body := c.begin(path, nil, "Accept: "+eventStream).Body
	var (
		mu   sync.Mutex
		seen string
	)
	go func() {
		defer func() { _ = body.Close() }()
		for lines, err := bufio.NewReader(body), error(nil); err == nil; {
			var line string
			line, err = lines.ReadString('\n')
			mu.Lock()
			seen += line
			mu.Unlock()
		}
	}()
	return func(text string) {
		c.Helper()
		sandboxtest.Eventually(c, text+" in the stream of "+path, func() (found bool) {
			mu.Lock()
			defer mu.Unlock()
			found = strings.Contains(seen, text)
			if found {
				seen = ""
			}
			return found
		})
	}
}
