package agent

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// TLSFromFiles serves a certificate from files, and reads them again every few seconds, since issuers renew them.
func TLSFromFiles(certFile, keyFile string) (*tls.Config, error) {
	current, err := tls.LoadX509KeyPair(certFile, keyFile)
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	readAt := time.Now()
	return &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(readAt) > 2*time.Second {
			readAt = time.Now()
			// An error can mean that only one of the two files is renewed yet, so the old pair stays in use.
			if renewed, err := tls.LoadX509KeyPair(certFile, keyFile); err == nil {
				current = renewed
			}
		}
		return new(current), nil
	}}, nil
}

// OwnTLS serves a self-signed certificate that all replicas share by way of a Secret. It is for the given names, for
// loopback, and for a Service named landfall in the agent's namespace.
func (a *Agent) OwnTLS(ctx context.Context, names []string) (*tls.Config, error) {
	secret := a.ownName() + "-tls"
	service := "landfall." + a.cluster.Namespace()
	data, err := a.sharedSecret(ctx, secret, func() (map[string][]byte, error) {
		return selfSigned(append([]string{"localhost", "127.0.0.1", "::1", service, service + ".svc", service + ".svc.cluster.local"}, names...))
	})
	if err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey])
	for _, name := range names {
		if err == nil {
			err = pair.Leaf.VerifyHostname(name)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("the Secret %s/%s: %w; delete it to get a new certificate", a.cluster.Namespace(), secret, err)
	}
	a.options.Log.Info("clients need the certificate under tls.crt in a Secret", "namespace", a.cluster.Namespace(), "name", secret)
	return &tls.Config{MinVersion: tls.VersionTLS12, Certificates: []tls.Certificate{pair}}, nil
}

func selfSigned(names []string) (map[string][]byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "landfall agent"}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(10, 0, 0),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}, BasicConstraintsValid: true,
	}
	for _, name := range names {
		if ip := net.ParseIP(name); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, name)
		}
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	return map[string][]byte{
		corev1.TLSCertKey:       pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		corev1.TLSPrivateKeyKey: pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}),
	}, err
}
