// Command testapp is the web server in the sandbox's lab/web images. A test tells it how to misbehave.
// docs/sandbox.md lists its paths and settings. It imports only the standard library, so that it builds quickly.
package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"
)

func main() {
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()
	if err := run(ctx); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	pod, _ := os.Hostname()
	app := newApp(os.Getenv("VERSION") + " " + pod)
	if err := app.configure(os.LookupEnv); err != nil {
		return err
	}
	listener, err := listen(cmp.Or(os.Getenv("PORT"), "8080"), os.Getenv("TLS_CERT"), os.Getenv("TLS_KEY"))
	if err != nil {
		return err
	}
	if text := os.Getenv("TRAFFIC"); text != "" {
		rate, err := strconv.Atoi(text)
		if err != nil || rate < 1 || rate > 1000 {
			return fmt.Errorf("TRAFFIC=%q: want 1 to 1000 requests a second", text)
		}
		if url := os.Getenv("CALL"); url != "" {
			go app.caller.call(url, rate)
		} else {
			go app.makeTraffic(rate)
		}
	}
	server := &http.Server{Handler: app.handler()}
	// With one request a connection, a Service spreads requests evenly, and no client silently repeats a dropped one.
	server.SetKeepAlivesEnabled(false)
	ended := make(chan error, 1)
	go func() { ended <- server.Serve(listener) }()
	log.Printf("%s listens on %s", app.name, listener.Addr())

	select {
	case <-ctx.Done():
	case err = <-ended:
	case message := <-app.crash:
		err = errors.New(message)
	}
	// Even a crash lets open requests finish, because one of them may have asked for it.
	grace, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = server.Shutdown(grace)
	return err
}

func listen(port, certificate, key string) (net.Listener, error) {
	if certificate == "" {
		return net.Listen("tcp", ":"+port)
	}
	pair, err := tls.X509KeyPair([]byte(certificate), []byte(key))
	if err != nil {
		return nil, fmt.Errorf("TLS_CERT and TLS_KEY: %w", err)
	}
	return tls.Listen("tcp", ":"+port, &tls.Config{Certificates: []tls.Certificate{pair}})
}
