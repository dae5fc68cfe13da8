package webhook

import (
	"strings"
	"testing"
)

// FuzzHeaders checks that nothing wakes a sync without the secret.
func FuzzHeaders(f *testing.F) {
	f.Add("", "", "", "", "")
	f.Add(gitHubBody, gitHubSignature, "whsec_", "v1,", "0")
	f.Add("{}", "", "", "v1,AAAA v1a,", "-9223372036854775808")
	f.Fuzz(func(t *testing.T, body, hub, token, signature, timestamp string) {
		_, woke := deliver(signingToken, "POST", strings.NewReader(body),
			"X-Hub-Signature-256", hub, "X-Gitlab-Token", token, "Webhook-Signature", signature, "Webhook-Timestamp", timestamp)
		if woke && token != signingToken {
			t.Error("the request woke the sync")
		}
	})
}
