package console

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"

	"github.com/landfall-dev/landfall/internal/agent/access"
)

// links holds the digests of the one-time tokens that are still unused.
type links struct{ unused sync.Map }

func (l *links) use(token string) bool {
	_, found := l.unused.LoadAndDelete(sha256.Sum256([]byte(token)))
	return found
}

// Link returns a URL that lets one browser into a local agent's console, once, and leads it to a path.
func (c *Console) Link(path string) string {
	token := rand.Text()
	c.links.unused.Store(sha256.Sum256([]byte(token)), true)
	if path == "/" {
		path = ""
	}
	return "http://" + c.options.Address + link("/signin", "token", token, "next", path)
}

type signInView struct {
	Local                     bool
	Next, Audience, ErrorText string
}

func (c *Console) showSignIn(w http.ResponseWriter, request *http.Request) {
	token := request.URL.Query().Get("token")
	next := ownPath(request.URL.Query().Get("next"))
	switch _, _, err := c.authenticate(request); {
	case c.isLocal() && request.Method == http.MethodGet && c.links.use(token):
		c.sessions.begin(w, request, "")
		if c.options.LinkUsed != nil {
			c.options.LinkUsed()
		}
		http.Redirect(w, request, next, http.StatusSeeOther)
	case err == nil:
		http.Redirect(w, request, next, http.StatusSeeOther)
	case token != "" && c.isLocal():
		c.askToSignIn(w, request, http.StatusUnauthorized, "This link has been used, or is from an earlier run.")
	case request.Header.Get("Sec-Fetch-Site") == "cross-site":
		// A browser sends no SameSite=Strict cookie when it follows a link from another site. A refresh from this page does.
		w.Header().Set("Refresh", "0; url="+next)
		c.askToSignIn(w, request, http.StatusOK, "")
	case request.URL.Query().Has("ended"):
		c.askToSignIn(w, request, http.StatusOK, "Your session has ended.")
	default:
		c.askToSignIn(w, request, http.StatusOK, "")
	}
}

func (c *Console) askToSignIn(w http.ResponseWriter, request *http.Request, status int, errorText string) {
	view := signInView{Local: c.isLocal(), Next: ownPath(request.FormValue("next")), Audience: c.agent.Audience(), ErrorText: errorText}
	c.write(w, &page{Title: "Sign in", template: "signin", status: status, view: view}, nil)
}

// tokenScheme is what comes along with a token that is copied from an HTTP header.
var tokenScheme = regexp.MustCompile(`(?i)^\s*(authorization:\s*)?bearer\s`)

func (c *Console) signIn(w http.ResponseWriter, request *http.Request) {
	token := strings.TrimSpace(tokenScheme.ReplaceAllString(request.PostFormValue("token"), ""))
	if _, err := c.agent.Authenticate(request, token); err != nil {
		c.askToSignIn(w, request, statusOf(err), sentence(err.Error()))
		return
	}
	c.sessions.begin(w, request, token)
	http.Redirect(w, request, ownPath(request.PostFormValue("next")), http.StatusSeeOther)
}

// signOut does not ask the cluster, so that it works during an outage.
func (c *Console) signOut(w http.ResponseWriter, request *http.Request) {
	if current, ok := c.sessions.of(request); ok {
		if !isOwnForm(request, current) {
			c.write(w, errorPage(request, errForeignForm), nil)
			return
		}
		c.sessions.end(current)
	}
	setCookies(w, request, nil)
	http.Redirect(w, request, "/signin", http.StatusSeeOther)
}

func (c *Console) authenticate(request *http.Request) (*access.Caller, session, error) {
	current, ok := c.sessions.of(request)
	if !ok {
		return nil, session{}, access.ErrUnauthenticated
	}
	if c.isLocal() {
		return c.agent.Self(), current, nil
	}
	caller, err := c.agent.Authenticate(request, current.Token)
	return caller, current, err
}

func isOwnForm(request *http.Request, current session) bool {
	return subtle.ConstantTimeCompare([]byte(request.PostFormValue("csrf")), []byte(current.ID)) == 1
}

// ownPath returns target if it is a page of this site, and else "/". It prevents open redirects.
func ownPath(target string) string {
	parsed, err := url.Parse(target)
	if err != nil || !strings.HasPrefix(target, "/") {
		return "/"
	}
	// The decoded path is checked too, since encoding it again can turn "/%2F" into "//".
	if strings.HasPrefix(target, "//") || strings.HasPrefix(parsed.Path, "//") || strings.Contains(target, `\`) {
		return "/"
	}
	return parsed.RequestURI()
}
