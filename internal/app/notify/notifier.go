package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/landfall-dev/landfall/internal/app/events/sink"
	"github.com/landfall-dev/landfall/internal/base/delay"
)

// The limits of a Send. docs/notifications.md states them.
const (
	sendLimit = 5 * time.Second
	mostTries = 3
	// mostUntrusted keeps a repository from making a flood of requests.
	mostUntrusted = 10
)

// Options say where receivers come from.
type Options struct {
	// Dir is the folder that {file: PATH} is relative to.
	Dir string
	// Untrusted is set for the receivers of a repository that a sync has fetched. Limits is set too if the agent runs it.
	Untrusted bool
	Limits    *Limits
	// Warn takes a line for each receiver that was not told. Its calls from one Send do not overlap.
	Warn func(string)
}

// Notifier sends reports to receivers. It holds no connection, and is safe for concurrent use. A nil one sends nothing.
type Notifier struct {
	receivers []numbered
	options   Options
	limit     time.Duration
}

// numbered is an admitted receiver. Warnings name it by its place in the list, since its URL may be a secret.
type numbered struct {
	Receiver
	number int
}

// New checks the receivers' variables and files. It fails only for a receiver that is not valid. One that cannot be
// resolved, or that a repository may not have, is left out with a warning: the same file is deployed from many places.
func New(receivers []Receiver, options Options) (*Notifier, error) {
	n := &Notifier{options: options, limit: sendLimit}
	if options.Untrusted && len(receivers) > mostUntrusted {
		n.warnf("only the first %d of a synced repository's receivers are told", mostUntrusted)
		receivers = receivers[:mostUntrusted]
	}
	for i, r := range receivers {
		if err := r.Validate(); err != nil {
			return nil, fmt.Errorf("notify: receiver %d: %w", i+1, err)
		}
		r, err := options.admit(r)
		if err == nil {
			_, err = options.resolve(r)
		}
		if err != nil {
			n.warnf("receiver %d will not be told: %v", i+1, err)
		} else if !slices.ContainsFunc(n.receivers, func(other numbered) bool { return other.Receiver == r }) {
			n.receivers = append(n.receivers, numbered{r, i + 1})
		}
	}
	return n, nil
}

// Send tells all receivers at once, and returns within a few seconds. It sends even if the context has ended, since an
// interrupted deploy is news too. It sends nothing about a dry run.
func (n *Notifier) Send(ctx context.Context, report Report) {
	if n == nil || len(n.receivers) == 0 || report.isDryRun() {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), n.limit)
	defer cancel()
	s := summarize(report)
	// A commit that changed nothing gets its status, but is no news.
	isNews := !report.Unchanged && (len(s.rows) > 0 || s.outcome != healthy)
	failures := make([]error, len(n.receivers))
	var sends sync.WaitGroup
	for i, listed := range n.receivers {
		if !isNews && !listed.IsStatus() {
			continue
		}
		sends.Go(func() {
			// A file is read for each message, since a token in it may be renewed.
			r, err := n.options.resolve(listed.Receiver)
			if err == nil {
				err = r.send(ctx, s, n.limit)
			}
			if err != nil {
				failures[i] = fmt.Errorf("receiver %d (%s) was not told: %w", listed.number, cmp.Or(r.Format, "webhook"), err)
			}
		})
	}
	sends.Wait()
	for _, err := range failures {
		if err != nil {
			n.warnf("%v", err)
		}
	}
}

func (n *Notifier) warnf(format string, args ...any) {
	if n.options.Warn != nil {
		n.options.Warn(oneLine("notify: "+fmt.Sprintf(format, args...), 500))
	}
}

func (r Receiver) send(ctx context.Context, s summary, limit time.Duration) error {
	options := sink.Options{URL: r.URL.Text, Token: r.Token.Text, Secret: r.Secret.Text, Timeout: limit}
	var try func(*sink.Remote) error
	switch r.Format {
	case slack:
		message := slackMessage(s)
		try = func(to *sink.Remote) error { return to.Post(ctx, message) }
	case cloudEvents:
		event := cloudEvent(s)
		try = func(to *sink.Remote) error { return to.Send(ctx, event) }
	default:
		var err error
		options.URL, err = r.statusURL(s.Report)
		if options.URL == "" {
			return err
		}
		status := r.status(s)
		try = func(to *sink.Remote) error { return to.Post(ctx, status) }
	}
	remote, err := sink.Open(options)
	if err != nil {
		return err
	}
	defer remote.Close()
	backoff := delay.Backoff(250*time.Millisecond, time.Second)
	for tries := 1; ; tries++ {
		failure, failed := errors.AsType[*sink.Error](try(remote))
		if !failed {
			return nil
		}
		wait := max(backoff.Step(), failure.RetryAfter)
		deadline, _ := ctx.Deadline()
		if tries == mostTries || !r.canPass(failure.Status) || wait >= time.Until(deadline) || !delay.For(ctx, wait) {
			return errors.New(withoutAddress(failure.Message, options.URL))
		}
	}
}

// canPass reports whether an answer is worth another try. No answer is not, since the message may have arrived.
// GitLab answers 409 while another status of the commit is being written.
func (r Receiver) canPass(status int) bool {
	return status == http.StatusTooManyRequests || status >= 500 || status == http.StatusConflict && r.Format == gitLab
}

// withoutAddress removes what the sink's redactor leaves of a URL: a short path, and the host, which some services make
// the secret part.
func withoutAddress(message, text string) string {
	address, err := url.Parse(text)
	if err != nil {
		return message
	}
	for _, part := range []string{address.RequestURI(), address.Path, address.Host, address.Hostname()} {
		if len(part) > 1 {
			message = strings.ReplaceAll(message, part, "[redacted]")
		}
	}
	return message
}
