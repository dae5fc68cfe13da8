package git

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/landfall-dev/landfall/internal/source/endpoint"
	"github.com/landfall-dev/landfall/test/env/gitserver"
)

type sshHost struct {
	address string
	userKey crypto.Signer
	auth    endpoint.Auth
}

func newKey() crypto.Signer {
	_, key, _ := ed25519.GenerateKey(nil)
	return key
}

func publicOf(key crypto.Signer) ssh.PublicKey { return must(ssh.NewPublicKey(key.Public())) }

func pemOf(key crypto.Signer) string {
	return string(pem.EncodeToMemory(must(ssh.MarshalPrivateKey(key, ""))))
}

func listen(t *testing.T, network, address string, handle func(net.Conn)) string {
	listener := must(net.Listen(network, address))
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			connection, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				handle(connection)
				_ = connection.Close()
			}()
		}
	}()
	return listener.Addr().String()
}

// startSSH serves Git to the user "git" as sshd would. Of its two host keys, the client knows the one that Go prefers less.
func startSSH(t *testing.T) sshHost {
	userKey, hostKey, dir := newKey(), newKey(), t.TempDir()
	config := &ssh.ServerConfig{PublicKeyCallback: func(c ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if c.User() != "git" || !bytes.Equal(key.Marshal(), publicOf(userKey).Marshal()) {
			return nil, errors.New("unknown key")
		}
		return nil, nil
	}}
	config.AddHostKey(must(ssh.NewSignerFromKey(must(ecdsa.GenerateKey(elliptic.P256(), nil)))))
	config.AddHostKey(must(ssh.NewSignerFromKey(hostKey)))
	address := listen(t, "tcp", "127.0.0.1:0", func(connection net.Conn) {
		_, channels, requests, err := ssh.NewServerConn(connection, config)
		if err != nil {
			return
		}
		go ssh.DiscardRequests(requests)
		for offered := range channels {
			if channel, requests, err := offered.Accept(); err == nil {
				runCommand(channel, <-requests)
			}
		}
	})
	return sshHost{address, userKey, endpoint.Auth{
		SSHKeyFile:     writeFile(t, dir+"/key", pemOf(userKey)),
		KnownHostsFile: writeFile(t, dir+"/known_hosts", knownhosts.Line([]string{address}, publicOf(hostKey))+"\n"),
	}}
}

func runCommand(channel ssh.Channel, request *ssh.Request) {
	defer func() { _ = channel.Close() }()
	var command struct{ Line string }
	if request == nil || ssh.Unmarshal(request.Payload, &command) != nil || request.Reply(true, nil) != nil {
		return
	}
	if strings.Contains(command.Line, "'/hangs'") {
		_, _ = io.Copy(io.Discard, channel)
		return
	}
	cmd := exec.Command("sh", "-c", strings.Replace(command.Line, "git-", "git ", 1))
	cmd.Env, cmd.Stdout, cmd.Stderr = gitserver.Environment(), channel, channel.Stderr()
	input := must(cmd.StdinPipe())
	go func() {
		_, _ = io.Copy(input, channel)
		_ = input.Close()
	}()
	_ = cmd.Run()
}

func TestSSHErrors(t *testing.T) {
	t.Parallel()
	s, host, dir := gitserver.Start(t, gitserver.Options{}), startSSH(t), t.TempDir()
	url, key, known := "ssh://"+host.address+s.Dir, host.auth.SSHKeyFile, host.auth.KnownHostsFile
	changed := writeFile(t, dir+"/changed", knownhosts.Line([]string{host.address}, publicOf(newKey()))+"\n")
	retyped := writeFile(t, dir+"/retyped", knownhosts.Line([]string{host.address}, publicOf(must(ecdsa.GenerateKey(elliptic.P384(), nil)))))
	locked := writeFile(t, dir+"/locked", string(pem.EncodeToMemory(must(ssh.MarshalPrivateKeyWithPassphrase(newKey(), "", []byte("x"))))))
	silent := listen(t, "tcp", "127.0.0.1:0", func(c net.Conn) { _, _ = io.Copy(io.Discard, c) })
	for _, c := range []struct{ url, key, known, want string }{
		{url, key, "", "is not known; check that its key is"},
		{url, key, writeFile(t, dir+"/empty", ""), "add that to " + dir + "/empty"},
		{url, key, changed, "has changed to ssh-ed25519 SHA256:"},
		{url, key, retyped, "has changed to another type"},
		{url, key, dir + "/absent", "cannot read the known hosts"},
		{url, "", known, "there is no SSH key"},
		{url, writeFile(t, dir+"/other", pemOf(newKey())), known, `accepted no SSH key for the user "git"`},
		{url, locked, known, "has a passphrase"},
		{url, known, known, "is not a private SSH key"},
		{url + "/it's", key, known, "it's' does not appear to be a git repository"},
		{"ssh://" + silent + "/repo", key, known, "did not answer for"},
		{"ssh://" + host.address + "/hangs", key, known, "did not answer for"},
	} {
		r := opened(t, c.url, endpoint.Auth{SSHKeyFile: c.key, KnownHostsFile: c.known})
		if c.want == "did not answer for" {
			r.guard.Silence = 200 * time.Millisecond
		}
		wantError(t, errorOf(r.Head(t.Context(), "")), c.want)
	}
}

func TestTheUsersOwnSSH(t *testing.T) {
	s, host, home := gitserver.Start(t, gitserver.Options{}), startSSH(t), newUser(t)
	id, ambient := s.Commit(files{"a": "1"}), endpoint.Auth{Ambient: true}
	_, port, _ := net.SplitHostPort(host.address)
	config := "Match exec true\n User nobody\nHost localhost\n HostName 127.0.0.1\n Port " + port + "\n IdentityFile ~/work\n"
	writeFile(t, home+"/.ssh/config", config)
	writeFile(t, home+"/.ssh/known_hosts", string(must(os.ReadFile(host.auth.KnownHostsFile))))
	wantError(t, errorOf(opened(t, "localhost:"+s.Dir, ambient).Head(t.Context(), "")), "there is no SSH key")

	keyring := agent.NewKeyring()
	if err := keyring.Add(agent.AddedKey{PrivateKey: host.userKey}); err != nil {
		t.Fatal(err)
	}
	t.Setenv("SSH_AUTH_SOCK", listen(t, "unix", filepath.Join(home, "agent"), func(c net.Conn) { _ = agent.ServeAgent(keyring, c) }))
	wantFiles(t, opened(t, "git@localhost:"+s.Dir, ambient), id, files{"a": "1"})

	writeFile(t, home+"/work", pemOf(host.userKey))
	writeFile(t, home+"/.ssh/id_ed25519", pemOf(host.userKey))
	explicit := endpoint.Auth{KnownHostsFile: host.auth.KnownHostsFile}
	wantError(t, errorOf(opened(t, "ssh://"+host.address+s.Dir, explicit).Head(t.Context(), "")), "there is no SSH key")
	t.Setenv("SSH_AUTH_SOCK", "")
	wantFiles(t, opened(t, "localhost:"+s.Dir, ambient), id, files{"a": "1"})
}
