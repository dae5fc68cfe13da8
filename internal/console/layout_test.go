package console

import (
	"context"
	"fmt"
	"strings"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// inSight is a script that is true if an element is drawn, and its middle is not cut off or covered.
func inSight(element string) string {
	return fmt.Sprintf(`((e, box = e.getBoundingClientRect()) =>
		e.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2)))(%s)`, element)
}

// lastLineShows is a script that is true if a log box overflows, and is scrolled to its end.
func lastLineShows(selector string) string {
	return fmt.Sprintf(`((log) => log.scrollHeight > log.clientHeight + 100 &&
		log.firstChild.getBoundingClientRect().bottom <= log.getBoundingClientRect().bottom + 1)($(%q))`, selector)
}

func whatMattersIsInSight(f *fixture, browser context.Context) {
	for revision := range 9 {
		f.apply("shop", fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: conf}, data: {revision: '%d'}}", revision))
	}
	chatty := strings.Replace(app("v1", 1), `'echo "`, `'for i in $(seq 99); do echo $(seq 70); done; echo "`, 1)
	f.apply("shop", strings.Replace(chatty, "envFrom:", "env: [{name: BREAK, value: crash}]\n        envFrom:", 1))
	b := f.agent(f.cluster.Kubeconfig()).newTab(browser)
	b.do(chromedp.EmulateViewport(1280, 720))
	b.open(b.release("shop") + "/history")
	b.signIn("Bearer " + f.token(f.user("get list watch", "*")))
	b.awaitLive()
	b.want(`$("#rollback, a[href^='/actions']")`, "null")
	b.press("#diff-9")
	b.awaitText("#compare", "From revision 8 to 9")
	b.await(inSight(`$(".diff .code .added")`))

	b.open(b.release("shop"))
	b.awaitText("#problems", "FATAL: told to crash")
	b.await(lastLineShows("#problems .log"))
	b.press(`.box[href*="Deployment"]`)
	b.press(`#panel a[href*="tab=logs"]`)
	b.awaitText("#log", "FATAL: told to crash")
	b.await(lastLineShows("#log"))
	b.want(`$("#Restart, #Scale")`, "null")
	b.await(`[...document.querySelectorAll(".box")].every((box) =>
		box.checkVisibility() && box.getBoundingClientRect().right <= $("#graph").getBoundingClientRect().right)`)

	b.do(chromedp.EmulateViewport(375, 667))
	b.await(`$("#drawing").inert`)
	for range 20 {
		b.do(chromedp.KeyEvent(kb.Tab))
		b.want(`document.activeElement === document.body || $("#panel").contains(document.activeElement)`, "true")
	}
	b.do(chromedp.KeyEvent(kb.Escape))
	b.await(`!$("#panel, [inert]") && document.documentElement.scrollWidth <= innerWidth`)

	b.open(b.release("nothing") + "/history")
	b.awaitText("#up", "releases in "+f.namespace)
	b.awaitLive()
	b.press("#back")
	b.awaitText("h1", "shop")
}
