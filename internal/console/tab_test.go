package console

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/landfall-dev/landfall/test/env/agenttest"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

const patience = 2 * time.Minute

func startBrowser(t *testing.T) context.Context {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(sandboxtest.Tool(t, "chromium")), chromedp.DisableGPU, chromedp.WSURLReadTimeout(patience),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.IgnoreCertErrors, // The tests' servers sign their own.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	allocator, stopAllocator := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stopAllocator)
	browser, stop := chromedp.NewContext(allocator)
	t.Cleanup(stop)
	if err := chromedp.Do(browser); err != nil {
		t.Fatal(err)
	}
	return browser
}

// inOneBrowser runs tests side by side, each in a namespace of its own.
func inOneBrowser(t *testing.T, tests map[string]func(*fixture, context.Context)) {
	browser := startBrowser(t)
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newFixture(t), browser)
		})
	}
}

// tab is a window with cookies of its own. A script's error, a breach of the content policy, and a request to
// another site each fail its test.
type tab struct {
	*server
	ctx context.Context
}

func (s *server) newTab(browser context.Context) *tab {
	var (
		mu   sync.Mutex
		errs []string
	)
	ctx, closeTab := chromedp.NewContext(browser, chromedp.WithNewBrowserContext(), chromedp.WithListener(func(event any) {
		mu.Lock()
		defer mu.Unlock()
		switch event := event.(type) {
		case *runtime.EventExceptionThrown:
			errs = append(errs, fmt.Sprintf("the script failed: %+v", event.ExceptionDetails.Exception))
		case *log.EventEntryAdded:
			if event.Entry.Source == "security" {
				errs = append(errs, event.Entry.Text)
			}
		case *network.EventRequestWillBeSent:
			if url := event.Request.URL; strings.HasPrefix(url, "http") && !strings.HasPrefix(url, s.base) {
				errs = append(errs, "the page asked for "+url)
			}
		}
	}))
	s.Cleanup(func() {
		closeTab()
		mu.Lock()
		defer mu.Unlock()
		for _, text := range errs {
			s.Error(text)
		}
	})
	agenttest.Check(s, chromedp.Do(ctx, chromedp.EmulateViewport(1400, 600)))
	return &tab{s, ctx}
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	agenttest.Check(b, chromedp.Do(ctx, steps...))
}

func (b *tab) open(path string) { b.do(chromedp.Navigate(b.base + path)) }

// eval returns a script's value as text. In the script, $ finds an element.
func (b *tab) eval(script string) (string, error) {
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	return chromedp.Run(ctx, chromedp.Evaluate[string]("(($) => String("+script+"))((s) => document.querySelector(s))"))
}

// await waits for a script to be true, through the errors that a navigation causes.
func (b *tab) await(script string) {
	b.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(100 * time.Millisecond) {
		got, err := b.eval("Boolean(" + script + ")")
		if got == "true" {
			return
		}
		if time.Now().After(deadline) {
			text, _ := b.eval("location.href + ' says:\\n' + document.body.innerText")
			b.Fatalf("never true: %s (%v)\n%s", script, err, text)
		}
	}
}

func (b *tab) awaitText(selector, text string) {
	b.Helper()
	b.await(fmt.Sprintf("$(%q).textContent.includes(%q)", selector, text))
}

func (b *tab) awaitLive() {
	b.Helper()
	b.await(`document.body.dataset.stream === "live"`)
}

func (b *tab) want(script, want string) {
	b.Helper()
	if got, err := b.eval(script); got != want {
		b.Errorf("%s is %q (%v), want %q", script, got, err, want)
	}
}

// focus waits for an element that takes the keyboard, which is all that these tests use.
func (b *tab) focus(selector string) {
	b.Helper()
	b.await(fmt.Sprintf("document.readyState === 'complete' && ($(%q).focus(), document.activeElement === $(%[1]q))", selector))
}

func (b *tab) press(selector string) {
	b.Helper()
	b.typeInto(selector, "\r")
}

func (b *tab) typeInto(selector, keys string) {
	b.Helper()
	b.focus(selector)
	b.do(chromedp.KeyEvent(keys))
}

func (b *tab) signIn(token string) {
	b.Helper()
	b.await(fmt.Sprintf(`$("#token").value = %q`, token))
	b.press("#token")
}

// wantInert checks that an element shows the markup as text, and that the page holds no Secret.
func (b *tab) wantInert(selector string) {
	b.Helper()
	b.awaitText(selector, markup)
	b.want(`$("main img, main script")`, "null")
	b.want(`document.title.endsWith("Landfall")`, "true")
	b.want(fmt.Sprintf("document.documentElement.outerHTML.includes(%q)", password), "false")
}
