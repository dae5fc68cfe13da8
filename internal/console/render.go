package console

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"html/template"
	"io"
	"net/http"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/landfall-dev/landfall/internal/app/phrase"
	"github.com/landfall-dev/landfall/internal/console/diagram"
)

func parseTemplates() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"ago": ago, "clip": clip, "squeeze": squeeze, "count": count, "tone": tone, "sentence": sentence, "anchor": diagram.Anchor,
		"link": link, "releaseURL": releaseURL, "objectURL": objectURL,
		"result": phrase.Result, "failure": phrase.Failure, "lastDeploy": phrase.LastDeploy,
		"commit": phrase.Commit, "digest": phrase.Digest, "user": phrase.User,
		"syncState": phrase.SyncState, "syncSource": phrase.SyncSource, "syncCause": phrase.SyncCause, "syncDrift": phrase.SyncDrift,
		"isOpenDrift": phrase.IsOpen, "syncRowURL": syncRowURL,
	}).ParseFS(files, "templates/*.html"))
}

func (c *Console) render(name string, view any) (string, error) {
	var text strings.Builder
	err := c.templates.ExecuteTemplate(&text, name, view)
	return text.String(), err
}

type frame struct {
	*page
	Cluster, User, CSRF string
	Content             template.HTML
	HasProject          bool
}

// write sends a whole page. The visit is nil if nobody is signed in.
func (c *Console) write(w http.ResponseWriter, p *page, v *visit) {
	content, err := c.render(p.template, p.view)
	f := frame{page: p, Content: template.HTML(content)}
	if v != nil {
		f.Cluster = c.options.Cluster
		f.User = v.caller.Name
		f.CSRF = v.session.ID
		f.HasProject = c.hasProject()
	}
	if err == nil {
		content, err = c.render("frame", f)
	}
	if err != nil {
		http.Error(w, "The page cannot be drawn: "+err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(cmp.Or(p.status, http.StatusOK))
	_, _ = io.WriteString(w, content) // the browser has gone
}

func serveStatic(w http.ResponseWriter, request *http.Request) {
	name := request.PathValue("name")
	content, err := files.ReadFile("static/" + name)
	if err != nil {
		http.NotFound(w, request)
		return
	}
	// The types are listed here because on Windows, package mime takes them from the registry, where they are often wrong.
	types := map[string]string{"js": "text/javascript", "css": "text/css", "svg": "image/svg+xml"}
	_, extension, _ := strings.Cut(name, ".")
	w.Header().Set("Content-Type", types[extension]+"; charset=utf-8")
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(content)))
	http.ServeContent(w, request, name, time.Time{}, strings.NewReader(string(content)))
}

func ago(moment time.Time) string {
	if age := time.Since(moment); age >= time.Minute {
		return duration.ShortHumanDuration(age) + " ago"
	}
	return "just now"
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// clip cuts the end off a text to fit it into a box of the graph, since SVG has no ellipsis.
func clip(most int, text string) string {
	if characters := []rune(text); len(characters) > most {
		return string(characters[:most-1]) + "…"
	}
	return text
}

// squeeze is clip for a name. It cuts the middle out, since names differ at their end.
func squeeze(most int, name string) string {
	if characters := []rune(name); len(characters) > most {
		return clip(most/2, name) + string(characters[len(characters)-most/2:])
	}
	return name
}

// sentence leaves a text alone that starts with the name of an object, as in "configmap/pages".
func sentence(text string) string {
	if word, _, _ := strings.Cut(text, " "); strings.Contains(word, "/") {
		return text
	}
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

// tone names the shape and colour for a word of state, whichever package's word it is.
func tone(state any) string {
	switch fmt.Sprint(state) {
	case "healthy", "succeeded", "deployed", "ready", "gone", "Succeeded", "synced":
		return "good"
	case "failed", "missing", "timeout", "error", "blocked", "not ready", "unreadable", "Failed", "held":
		return "bad"
	case "progressing", "running", "terminating", "pending", "pending-install", "pending-upgrade", "pending-rollback", "Running", "waiting":
		return "busy"
	case "warning", "Warning", "cordoned", "stranded", "interrupted", "retrying", "pruneHeld", "orphaned":
		return "warn"
	case "suspended", "queued", "cancelled", "skipped", "superseded", "applied", "removed", "uninstalled", "optional":
		return "idle"
	}
	return "unknown"
}
