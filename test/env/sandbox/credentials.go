package sandbox

import (
	"crypto/rand"
	"errors"
	"net"
	"os"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

func (s *state) createCredentials() error {
	chain, servingKey, err := cert.GenerateSelfSignedCertKey("127.0.0.1",
		[]net.IP{net.ParseIP(apiServiceIP)},
		[]string{"localhost", "kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc.cluster.local"})
	if err != nil {
		return err
	}
	signingKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	s.Token, s.Authority = rand.Text(), chain
	return s.write(map[string]string{
		"serving.crt": string(chain),
		"serving.key": string(servingKey),
		"signing.key": string(signingKey),
		"tokens.csv":  s.Token + ",admin,admin,system:masters\n",
	})
}

// write puts files (name to content) into the state directory.
func (s *state) write(files map[string]string) error {
	var err error
	for name, content := range files {
		err = errors.Join(err, os.WriteFile(s.path(name), []byte(content), 0o600))
	}
	return err
}

// WriteKubeconfig saves a configuration that authenticates with a token.
func WriteKubeconfig(path string, config *rest.Config) error {
	const name = "sandbox"
	return clientcmd.WriteToFile(api.Config{
		CurrentContext: name,
		Contexts:       map[string]*api.Context{name: {Cluster: name, AuthInfo: name}},
		Clusters:       map[string]*api.Cluster{name: {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos: map[string]*api.AuthInfo{name: {
			Token:             config.BearerToken,
			Impersonate:       config.Impersonate.UserName,
			ImpersonateGroups: config.Impersonate.Groups,
		}},
	}, path)
}
