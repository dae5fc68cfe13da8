package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"golang.org/x/crypto/ssh"

	"github.com/landfall-dev/landfall/internal/source/endpoint"
)

// sshServer runs Git's services as commands over SSH.
type sshServer struct {
	address *url.URL
	auth    endpoint.Auth
	guard   *endpoint.Guard
}

func (s *sshServer) connect(ctx context.Context, service string) (_ *conversation, err error) {
	ctx, hangUp := context.WithCancel(ctx)
	defer func() {
		if err != nil {
			hangUp()
		}
	}()
	client, err := s.logIn(ctx)
	if err != nil {
		return nil, err
	}
	session, err := client.NewSession()
	if err != nil {
		return nil, err
	}
	input, err := session.StdinPipe()
	if err != nil {
		return nil, err
	}
	output, err := session.StdoutPipe()
	if err != nil {
		return nil, err
	}
	problems := &firstBytes{}
	session.Stderr = problems
	if err := session.Start(service + " '" + strings.ReplaceAll(s.address.Path, "'", `'\''`) + "'"); err != nil {
		return nil, err
	}
	asked := false
	ask := func(request []byte) (io.Reader, error) {
		asked = true
		// A server that refuses the request may hang up before it has read it all, and its answer says why.
		_, _ = input.Write(request)
		return output, nil
	}
	finish := func(err error) error {
		if !asked {
			_, _ = input.Write(pktline.FlushPkt)
		}
		_ = input.Close()
		if errors.Is(err, io.ErrUnexpectedEOF) {
			// The command's last words can come after the end of its output.
			limit := time.AfterFunc(s.guard.Silence, hangUp)
			_ = session.Wait()
			limit.Stop()
			_ = client.Close()
			if lost := client.Wait(); isTimeout(lost) {
				err = lost
			} else if said := problems.String(); said != "" {
				err = refused(s.guard.Quote(said))
			}
		}
		hangUp()
		return err
	}
	return &conversation{refs: output, ask: ask, finish: finish}, nil
}

func isTimeout(err error) bool {
	var timeout interface{ Timeout() bool }
	return errors.As(err, &timeout) && timeout.Timeout()
}

// logIn returns a client that is closed when the context ends.
func (s *sshServer) logIn(ctx context.Context) (*ssh.Client, error) {
	settings := readSSHSettings(s.address, s.auth)
	config := &ssh.ClientConfig{User: settings.user}
	if err := checkHostKeys(config, settings); err != nil {
		return nil, err
	}
	keys, note, err := s.keys(ctx, settings)
	if err != nil {
		return nil, err
	}
	config.Auth = []ssh.AuthMethod{ssh.PublicKeys(keys...)}
	connection, err := s.guard.Dial(ctx, "tcp", settings.hostPort)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = connection.Close() })
	secured, channels, requests, err := ssh.NewClientConn(connection, settings.hostPort, config)
	if untrusted, ok := errors.AsType[hostKeyError](err); ok {
		return nil, untrusted
	}
	if err != nil && len(config.HostKeyAlgorithms) > 0 && strings.Contains(err.Error(), "no common algorithm for host key") {
		return nil, errors.New("the host key has changed to another type; check the new key, and update the known hosts")
	}
	if err != nil && strings.Contains(err.Error(), "unable to authenticate") {
		if len(keys) == 0 {
			return nil, fmt.Errorf("there is no SSH key to log in with%s", note)
		}
		return nil, fmt.Errorf("the server accepted no SSH key for the user %q%s", settings.user, note)
	}
	if err != nil {
		return nil, err
	}
	return ssh.NewClient(secured, channels, requests), nil
}

// firstBytes keeps the start of what is written to it.
type firstBytes struct {
	mutex sync.Mutex
	kept  []byte
}

func (b *firstBytes) Write(p []byte) (int, error) {
	const most = 4096
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.kept = append(b.kept, p[:min(len(p), most-len(b.kept))]...)
	return len(p), nil
}

func (b *firstBytes) String() string {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return string(b.kept)
}
