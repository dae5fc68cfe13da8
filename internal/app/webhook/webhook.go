// Package webhook takes GitHub's and GitLab's word that a repository has changed.
package webhook

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const (
	// maxBodyBytes is the most that GitHub sends. A body is hashed as it arrives, and never kept.
	maxBodyBytes = 25 << 20
	readTimeout  = 30 * time.Second
	// tolerance is how far a signed timestamp may be from the clock.
	tolerance = 5 * time.Minute
)

var errUnsigned = errors.New("the signature or token is missing or wrong")

// Handler calls wake for each request that proves it knows the secret. The payload is never parsed, so a request can only
// bring a poll forward. With an empty secret every request gets 404. wake must not block.
func Handler(secret string, wake func()) http.Handler {
	return RotatingHandler(func() (string, error) { return secret, nil }, wake)
}

// RotatingHandler is [Handler] for a secret that can change. It asks for the secret at each request.
func RotatingHandler(current func() (string, error), wake func()) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		secret, err := current()
		// A Secret that was made from a file often ends in a line break.
		secret = strings.TrimRight(secret, "\r\n")
		switch {
		case err != nil:
			http.Error(w, "the webhook's secret cannot be read", http.StatusServiceUnavailable)
			return
		case secret == "":
			http.NotFound(w, r)
			return
		case r.Method != http.MethodPost:
			w.Header().Set("Allow", http.MethodPost)
			http.Error(w, "a webhook is a POST", http.StatusMethodNotAllowed)
			return
		}
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(readTimeout))
		err = verify(r.Header, http.MaxBytesReader(w, r.Body, maxBodyBytes), secret)
		_, tooLarge := errors.AsType[*http.MaxBytesError](err)
		switch {
		case tooLarge:
			http.Error(w, "the body is larger than the limit of 25 MiB", http.StatusRequestEntityTooLarge)
		case err != nil:
			http.Error(w, err.Error(), http.StatusUnauthorized)
		case r.Header.Get("X-GitHub-Event") == "ping":
			w.WriteHeader(http.StatusOK)
		default:
			wake()
			w.WriteHeader(http.StatusAccepted)
		}
	})
}

func verify(header http.Header, body io.Reader, secret string) error {
	switch {
	// GitLab can send its token beside a signature, and the secret may be either of the two.
	case sameText(header.Get("X-Gitlab-Token"), secret):
		return nil
	case header.Get("X-Hub-Signature-256") != "":
		return verifyGitHub(header, body, secret)
	case header.Get("Webhook-Signature") != "":
		return verifyStandard(header, body, secret)
	}
	return errUnsigned
}

// verifyGitHub checks the signature of the body as it was sent, which is the same rule for JSON and for a form.
func verifyGitHub(header http.Header, body io.Reader, secret string) error {
	sum, err := sign([]byte(secret), body)
	if err == nil && !sameText(header.Get("X-Hub-Signature-256"), "sha256="+hex.EncodeToString(sum)) {
		return errUnsigned
	}
	return err
}

// verifyStandard checks a signature by Standard Webhooks, as GitLab makes with a signing token. That project's library
// needs the whole body in memory, which anyone could then fill.
func verifyStandard(header http.Header, body io.Reader, secret string) error {
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, "whsec_"))
	if err != nil || len(key) == 0 {
		return errUnsigned
	}
	timestamp := header.Get("Webhook-Timestamp")
	sum, err := sign(key, io.MultiReader(strings.NewReader(header.Get("Webhook-Id")+"."+timestamp+"."), body))
	if err != nil {
		return err
	}
	for signature := range strings.FieldsSeq(strings.Join(header.Values("Webhook-Signature"), " ")) {
		if !sameText(signature, "v1,"+base64.StdEncoding.EncodeToString(sum)) {
			continue
		}
		seconds, err := strconv.ParseInt(timestamp, 10, 64)
		if err != nil || time.Since(time.Unix(seconds, 0)).Abs() > tolerance {
			return errors.New("the timestamp is more than 5 minutes from this server's clock")
		}
		return nil
	}
	return errUnsigned
}

func sign(key []byte, content io.Reader) ([]byte, error) {
	mac := hmac.New(sha256.New, key)
	_, err := io.Copy(mac, content)
	return mac.Sum(nil), err
}

// sameText compares hashes, so that its time tells neither the secret's content nor its length.
func sameText(a, b string) bool {
	first, second := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
	return hmac.Equal(first[:], second[:])
}
