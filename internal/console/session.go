package console

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"
)

const (
	longestSession = 12 * time.Hour
	// A browser keeps 4 KiB a cookie, and an identity provider's token can be longer.
	cookieBytes, mostCookies = 3800, 8
	sessionFormat            = "session 1"
)

// session is sealed into the browser's cookie. So the server stores no token, and any replica can serve the browser.
type session struct {
	// ID is also the CSRF token, which every form must send.
	ID      string    `json:"id"`
	Token   string    `json:"token,omitempty"`
	Expires time.Time `json:"expires"`
}

type sessions struct {
	sealer    cipher.AEAD
	signedOut *cache.LRUExpireCache
}

func newSessions(key []byte) *sessions {
	block, err := aes.NewCipher(key)
	if err != nil {
		panic(err) // the key has the wrong length
	}
	sealer, _ := cipher.NewGCMWithRandomNonce(block) // it takes any AES block
	return &sessions{sealer, cache.NewLRUExpireCache(1 << 16)}
}

func (s *sessions) begin(w http.ResponseWriter, request *http.Request, token string) {
	plain, _ := json.Marshal(session{rand.Text(), token, time.Now().Add(longestSession)}) // strings and a time always encode
	setCookies(w, request, base64.RawURLEncoding.AppendEncode(nil, s.sealer.Seal(nil, nil, plain, []byte(sessionFormat))))
}

func (s *sessions) of(request *http.Request) (found session, ok bool) {
	var text string
	for i := range mostCookies {
		if cookie, err := request.Cookie(cookieName(request, i)); err == nil {
			text += cookie.Value
		}
	}
	sealed, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil {
		return found, false
	}
	plain, err := s.sealer.Open(nil, nil, sealed, []byte(sessionFormat))
	ok = err == nil && json.Unmarshal(plain, &found) == nil && s.isOpen(found)
	return found, ok
}

func (s *sessions) isOpen(current session) bool {
	_, ended := s.signedOut.Get(current.ID)
	return !ended && time.Now().Before(current.Expires)
}

func (s *sessions) end(current session) { s.signedOut.Add(current.ID, true, longestSession) }

// setCookies spreads a value over as many cookies as it takes, and removes the rest.
func setCookies(w http.ResponseWriter, request *http.Request, value []byte) {
	parts := slices.Collect(slices.Chunk(value, cookieBytes))
	for i := range mostCookies {
		cookie := &http.Cookie{
			Name: cookieName(request, i), Path: "/",
			HttpOnly: true, SameSite: http.SameSiteStrictMode, Secure: isSecure(request), MaxAge: -1,
		}
		if i < len(parts) {
			cookie.Value = string(parts[i])
			cookie.MaxAge = 0
		} else if _, err := request.Cookie(cookie.Name); err != nil {
			continue
		}
		http.SetCookie(w, cookie)
	}
}

// cookieName holds the port, since a host's ports share their cookies and two consoles would sign each other out.
func cookieName(request *http.Request, part int) string {
	_, port, _ := net.SplitHostPort(request.Host)
	name := fmt.Sprintf("landfall%s-%d", port, part)
	if isSecure(request) {
		return "__Host-" + name
	}
	return name
}

// isSecure reports whether the browser uses HTTPS. It is safe to trust the header: a client that forges it only loses
// its own cookie.
func isSecure(request *http.Request) bool {
	return request.TLS != nil || request.Header.Get("X-Forwarded-Proto") == "https"
}
