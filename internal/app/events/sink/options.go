package sink

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/internal/app/events/journal"
	"github.com/landfall-dev/landfall/internal/base/smallfile"
	"github.com/landfall-dev/landfall/manifest"
)

// Options say how to reach a remote sink. Credentials may also be in the URL, and appear in no error.
type Options struct {
	// URL is http(s)://HOST/PATH, nats://HOST/SUBJECT or kafka://HOST/TOPIC. The last two take several hosts, with commas.
	URL                string
	Username, Password string
	// Token is a webhook's bearer token, or a NATS server's token.
	Token string
	// Secret signs a webhook's requests, and Headers are added to them.
	Secret  string
	Headers map[string]string
	// Credentials is the path of a NATS credentials file.
	Credentials string
	// SASL is Kafka's mechanism: plain, scram-sha-256 or scram-sha-512.
	SASL string
	// TLS turns TLS on for NATS and Kafka, and tunes it for all.
	TLS *TLS
	// Timeout limits one try: 30s by default.
	Timeout time.Duration
}

// TLS holds the paths of PEM files. With none, the system's authorities are trusted.
type TLS struct {
	CA   string `yaml:"ca"`
	Cert string `yaml:"cert"`
	Key  string `yaml:"key"`
}

// Remote is a sink over the network. It connects when it first sends.
type Remote struct {
	// Name is made from the URL, to be shown and to stay the same when credentials change.
	Name string
	// Parallel is how many Sends at once suit it.
	Parallel int

	transport transport
	timeout   time.Duration
	redactor  manifest.Redactor
}

type transport interface {
	Sink
	Close()
}

// address is a URL's parts, with several hosts.
type address struct {
	*url.URL
	hosts []string
	tls   *tls.Config
}

// Open checks the options and reads the files that they name.
func Open(options Options) (*Remote, error) {
	a, err := parseAddress(&options)
	if err != nil {
		return nil, err
	}
	r := &Remote{timeout: cmp.Or(options.Timeout, 30*time.Second), Parallel: 64}
	kind := a.Scheme
	switch kind {
	case "http", "https":
		kind, r.Parallel = "webhook", 1
		r.transport, err = newWebhook(a, options)
	case "nats":
		r.transport, err = newNATS(a, options)
	case "kafka":
		r.transport, err = newKafka(a, options)
	default:
		err = errors.New("the URL must start with http://, https://, nats:// or kafka://")
	}
	if err != nil {
		return nil, err
	}
	// A webhook's path is often its credential.
	sum := sha256.Sum256([]byte(strings.Join(a.hosts, ",") + a.Path))
	r.Name = fmt.Sprintf("%s-%s-%x", kind, a.Hostname(), sum[:3])
	r.hide(a, options)
	return r, nil
}

func parseAddress(options *Options) (address, error) {
	scheme, rest, _ := strings.Cut(options.URL, "://")
	end := strings.IndexAny(rest+"/", "/?#")
	start := strings.LastIndex(rest[:end], "@") + 1
	a := address{hosts: strings.Split(rest[start:end], ",")}
	for i := len(a.hosts) - 1; i >= 0; i-- {
		var err error
		a.URL, err = url.Parse(scheme + "://" + rest[:start] + a.hosts[i] + rest[end:])
		if err != nil || a.Hostname() == "" {
			return a, errors.New("the URL is not valid: want http(s)://HOST/PATH, nats://HOST/SUBJECT or kafka://HOST/TOPIC")
		}
	}
	if password, given := a.User.Password(); given || a.Scheme != "nats" {
		options.Username = cmp.Or(options.Username, a.User.Username())
		options.Password = cmp.Or(options.Password, password)
	} else {
		options.Token = cmp.Or(options.Token, a.User.Username())
	}
	a.User = nil
	if a.Scheme == "nats" || a.Scheme == "kafka" {
		if err := readQuery(a.Query(), options); err != nil {
			return a, err
		}
	}
	var err error
	a.tls, err = options.TLS.config()
	return a, err
}

func readQuery(query url.Values, options *Options) error {
	for key := range query {
		switch value := query.Get(key); {
		case key == "sasl":
			options.SASL = cmp.Or(options.SASL, value)
		case key == "tls" && value == "true":
			options.TLS = cmp.Or(options.TLS, &TLS{})
		case key != "tls" || value != "false":
			return errors.New("the URL's query may hold only tls=true and sasl=MECHANISM")
		}
	}
	return nil
}

func (t *TLS) config() (*tls.Config, error) {
	if t == nil {
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if t.CA != "" {
		authorities, err := smallfile.Read(t.CA)
		if err != nil {
			return nil, fmt.Errorf("tls: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("tls: %s holds no PEM certificate", t.CA)
		}
	}
	if t.Cert != "" || t.Key != "" {
		pair, err := tls.LoadX509KeyPair(t.Cert, t.Key)
		if err != nil {
			return nil, fmt.Errorf("tls: cert and key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// hide registers the sink's credentials for redaction, because a server may quote the request in its answer.
func (r *Remote) hide(a address, options Options) {
	values := []any{options.Password, options.Token, options.Secret}
	if options.Password != "" {
		values = append(values, options.Username+":"+options.Password)
	}
	for _, value := range options.Headers {
		_, credential, _ := strings.Cut(value, " ")
		values = append(values, value, credential)
	}
	if strings.HasPrefix(a.Scheme, "http") {
		for _, part := range strings.FieldsFunc(a.RequestURI(), func(r rune) bool { return strings.ContainsRune("/?&=", r) }) {
			if len(part) >= 8 {
				values = append(values, part)
			}
		}
	}
	r.redactor.Add(&unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Secret", "stringData": values}})
}

// Send makes one try.
func (r *Remote) Send(ctx context.Context, event journal.Event) error {
	return r.try(ctx, func(ctx context.Context) error { return r.transport.Send(ctx, event) })
}

// Post makes one try to send a webhook a JSON document that is not a CloudEvent.
func (r *Remote) Post(ctx context.Context, document []byte) error {
	hook, ok := r.transport.(*webhook)
	if !ok {
		return Refused(errors.New("the URL must start with http:// or https://"))
	}
	return r.try(ctx, func(ctx context.Context) error { return hook.post(ctx, document, "") })
}

func (r *Remote) try(ctx context.Context, send func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	err := send(ctx)
	if err == nil {
		return nil
	}
	sendErr := &Error{Message: journal.WithoutURL(err).Error()}
	if !errors.As(err, &sendErr) && errors.Is(err, context.DeadlineExceeded) {
		sendErr.Message = "no answer in " + r.timeout.String()
	}
	text := []rune(r.redactor.Text(sendErr.Message))
	sendErr.Message = string(text[:min(len(text), 300)])
	return sendErr
}

// Close ends the sink's connections.
func (r *Remote) Close() { r.transport.Close() }

// onlyFor refuses options that the kind of sink would ignore.
func onlyFor(kind string, given map[string]bool) error {
	for _, name := range []string{"secret", "headers", "token", "credentials", "sasl"} {
		if given[name] {
			return fmt.Errorf("%s does not apply to a %s sink", name, kind)
		}
	}
	return nil
}
