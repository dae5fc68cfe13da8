package agent

import (
	"crypto/hmac"
	"crypto/sha256"
)

// DerivedKey returns 32 secret bytes for one purpose. They are the same on every replica, and after a restart.
func (a *Agent) DerivedKey(purpose string) []byte {
	mac := hmac.New(sha256.New, a.keys.seal)
	mac.Write([]byte("derived key for " + purpose))
	return mac.Sum(nil)
}

// Audience returns an audience that a token may be made for, or nothing if the API server's own tokens are accepted.
func (a *Agent) Audience() string {
	if len(a.options.Audiences) == 0 {
		return ""
	}
	return a.options.Audiences[0]
}
