package git

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"net"
	"os"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/landfall-dev/landfall/internal/source/endpoint"
	"github.com/landfall-dev/landfall/test/env/gitserver"
)

// Each file is accepted or refused as OpenSSH 9.2 does.
func TestFormsOfKnownHosts(t *testing.T) {
	t.Parallel()
	s, host := gitserver.Start(t, gitserver.Options{}), startSSH(t)
	s.Commit(files{"a": "1"})
	_, port, _ := net.SplitHostPort(host.address)
	_, key, _ := strings.Cut(strings.TrimSpace(string(must(os.ReadFile(host.auth.KnownHostsFile)))), " ")
	name, key := "[localhost]:"+port, " "+key+"\n"
	other := " " + string(ssh.MarshalAuthorizedKey(publicOf(newKey())))
	otherType := " " + string(ssh.MarshalAuthorizedKey(publicOf(must(ecdsa.GenerateKey(elliptic.P384(), nil)))))
	for form, test := range map[string]struct{ file, want string }{
		"hashed":              {knownhosts.HashHostname(name) + key, ""},
		"a list":              {"a.invalid," + name + ",192.0.2.1" + key, ""},
		"a pattern":           {"[local*]:" + port + key, ""},
		"several keys":        {name + otherType + name + other + name + key, ""},
		"comments and CRLF":   {"# localhost SSH-2.0\r\n\r\n" + name + strings.TrimSuffix(key, "\n") + " a comment\r\n", ""},
		"a line of SSH 1":     {"old.invalid 1024 35 1234567\n" + name + key, ""},
		"no port":             {"localhost" + key, ""},
		"no port, other key":  {"localhost" + other, "is not known"},
		"no port, other type": {"localhost" + otherType, "is not known"},
		"the port's own wins": {"localhost" + key + name + other, "has changed"},
		"another port":        {"[localhost]:1" + key, "is not known"},
		"revoked":             {"@revoked *" + key + name + key, "revoked"},
		"revoked, no port":    {"@revoked *" + key + "localhost" + key, "revoked"},
	} {
		t.Run(form, func(t *testing.T) {
			auth := endpoint.Auth{SSHKeyFile: host.auth.SSHKeyFile, KnownHostsFile: writeFile(t, t.TempDir()+"/known_hosts", test.file)}
			_, err := opened(t, "ssh://LocalHost:"+port+s.Dir, auth).Head(t.Context(), "")
			if test.want != "" {
				wantError(t, err, test.want)
			} else if err != nil {
				t.Error(err)
			}
		})
	}
}
