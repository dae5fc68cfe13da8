package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const syncStart = "syncs:\n- name: shop\n  url: https://git.example.com/shop\n  serviceAccount: shop/deployer\n"

func TestASyncsErrorsGiveTheirLine(t *testing.T) {
	t.Setenv("NOT_A_URL", "hunter2")
	for text, want := range map[string]string{
		"syncs:\n- url: https://git.example.com/shop":               "c.yaml:2: the sync has no name\nc.yaml:2: the sync has no serviceAccount",
		"syncs:\n- serviceAccount: deployer\n  name: Shop":          "c.yaml:3: name: use at most 63",
		"syncs:\n- name: a\n  serviceAccount: a:b/c":                "c.yaml:2: the sync has no url\nc.yaml:3: serviceAccount: want",
		syncStart + "---\n" + syncStart:                             "c.yaml:7: two syncs are named shop",
		syncStart + "  branch: main":                                "c.yaml:5: unknown key syncs[0].branch",
		syncStart + "  interval: 0s":                                "c.yaml:5: interval: must be more than zero",
		syncStart + "  path: ../up":                                 "c.yaml:2: sync shop: the path",
		syncStart + "  auth:\n    password: {env: NOT_SET_HERE}":    "c.yaml:6: auth.password: the environment variable NOT_SET_HERE is not set",
		syncStart + "  auth:\n    sshKey: hunter2":                  "c.yaml:6: auth.sshKey: must be the path of a file",
		syncStart + "  charts:\n  - host: oci://u:hunter2@a":        "c.yaml:6: charts: host must be",
		syncStart + "  charts:\n  - host: ghcr.io":                  "c.yaml:6: charts: ghcr.io needs a username and a password",
		syncStart + "  ageKey: hunter2":                             "c.yaml:5: ageKey: line 1 is not an age key",
		syncStart + "  webhookSecret: {file: absent}":               "c.yaml:5: webhookSecret: ",
		syncStart + "  notify:\n  - format: github":                 "c.yaml:6: notify: a sync's commit status needs a token",
		syncStart + "  notify:\n  - url: {env: NOT_A_URL}":          "c.yaml:6: notify: the URL is not valid",
		strings.Replace(syncStart, "https://", "x://u:hunter2@", 1): "c.yaml:2: sync shop: ",
	} {
		config, err := Parse("c.yaml", []byte(text), nil)
		if err == nil {
			_, err = config.Syncs()
		}
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s\ngot  %v\nwant %s", text, err, want)
		}
	}
}

func TestASyncsCredentialsAreItsOwnAndAreReadLate(t *testing.T) {
	dir := t.TempDir()
	text := syncStart + "  auth: {password: {file: token}}\n  notify: [{format: github, token: {file: token}}]\n" +
		"- {name: other, url: 'https://git.example.com/other', serviceAccount: other/deployer}"
	// The file is not there yet, and "landfall watch" would never need it.
	config, err := Parse(filepath.Join(dir, "c.yaml"), []byte(text), nil)
	if err != nil || !config.HasSyncs() || os.WriteFile(filepath.Join(dir, "token"), []byte("first"), 0o600) != nil {
		t.Fatal(err)
	}
	syncs, err := config.Syncs()
	if err != nil || os.WriteFile(filepath.Join(dir, "token"), []byte("second\n"), 0o600) != nil {
		t.Fatal(err)
	}
	shop, other := syncs[0], syncs[1].Options
	if got := fmt.Sprint(shop.Options.Auth.Password()); got != "second<nil>" || shop.Receivers[0].Token.File != filepath.Join(dir, "token") {
		t.Errorf("the password is %s, and the receivers are %+v", got, shop.Receivers)
	}
	if other.Auth.Password != nil || other.Auth.Ambient || other.NotifyLimits == nil || syncs[1].WebhookSecret != nil {
		t.Errorf("the other sync has %+v", syncs[1])
	}
}
