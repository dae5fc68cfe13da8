package toolbox

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Netfilter returns a directory into which Debian's nft and conntrack are unpacked. kube-proxy runs both.
func Netfilter(ctx context.Context) (string, error) {
	return fromDebian(ctx, "netfilter", "nftables", "conntrack")
}

func coreDNS(ctx context.Context) (string, error) {
	if hasConda() {
		return fromConda(ctx, "coredns-1.8.4", "coredns=1.8.4")
	}
	return fromModule(ctx, "coredns", "", map[string]string{"coredns": "."})
}

func prometheus(ctx context.Context) (string, error) {
	root, err := fromDebian(ctx, "prometheus", "prometheus")
	return filepath.Join(root, "usr", "bin"), err
}

// testApp builds test/env/testapp, again whenever its source changes.
func testApp(ctx context.Context) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	source := filepath.Join(root, "test", "env", "testapp")
	files, err := os.ReadDir(source)
	if err != nil {
		return "", err
	}
	sum := sha256.New()
	for _, file := range files {
		if !strings.HasSuffix(file.Name(), ".go") || strings.HasSuffix(file.Name(), "_test.go") {
			continue
		}
		text, err := os.ReadFile(filepath.Join(source, file.Name()))
		if err != nil {
			return "", err
		}
		sum.Write(text)
	}
	return install(ctx, fmt.Sprintf("testapp-%x", sum.Sum(nil)[:4]), func(dir string) error {
		_, err := run(ctx, source, "go", "build", "-buildvcs=false", "-ldflags", "-s -w", "-o", filepath.Join(dir, "testapp"), ".")
		return err
	})
}
