package client

import "testing"

func TestATokenGoesInClearOnlyToLoopback(t *testing.T) {
	for address, allowed := range map[string]bool{
		"http://127.0.0.1:8443": true, "http://[::1]:8443": true, "http://localhost": true, "https://agent.example.com/landfall/": true,
		"http://agent.example.com": false, "http://192.0.2.1": false, "http://localhost.example.com": false, "http://127.0.0.1@example.com": false,
		"https://user:password@example.com": false, "agent.example.com:8443": false, "": false,
	} {
		if _, err := New(address, "token", nil); (err == nil) != allowed {
			t.Errorf("%q: got %v", address, err)
		}
	}
}
