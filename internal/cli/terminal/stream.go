// Package terminal renders what the CLI prints: progress, results, diffs, tables and the tree of a release. It makes
// no requests and knows no flags. Text from a file or a cluster is sanitized, so that it cannot control the terminal.
package terminal

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"
)

// Stream is one output stream. Printf and Write pass text on as it is, so text from a file or a cluster must go through
// Sanitize first. The methods that print lines and tables do that themselves.
type Stream struct {
	io.Writer
	fd       int
	terminal bool
	colour   bool
	// actions is set under GitHub Actions.
	actions bool
}

// NewStream returns a stream that uses colour if the file is a terminal and NO_COLOR is not set.
func NewStream(file *os.File) *Stream {
	s := &Stream{Writer: file, fd: int(file.Fd()), actions: os.Getenv("GITHUB_ACTIONS") == "true"}
	s.terminal = term.IsTerminal(s.fd) && os.Getenv("TERM") != "dumb" && enableEscapes(file)
	s.colour = s.terminal && os.Getenv("NO_COLOR") == ""
	return s
}

// IsTerminal reports whether the stream is a terminal that understands escape sequences.
func (s *Stream) IsTerminal() bool { return s.terminal }

// Size returns the terminal's width and height, or 80 by 24 if the stream is not a terminal.
func (s *Stream) Size() (width, height int) {
	if width, height, err := term.GetSize(s.fd); err == nil && width > 0 && height > 0 {
		return width, height
	}
	return 80, 24
}

// Printf writes text that is already safe.
func (s *Stream) Printf(format string, args ...any) {
	_, _ = io.WriteString(s, s.inert(fmt.Sprintf(format, args...))) // if the output fails, there is nowhere to report it
}

// Line prints text as one line.
func (s *Stream) Line(text string) { s.Printf("%s\n", Sanitize(text)) }

// Lines prints text, and keeps its line breaks.
func (s *Stream) Lines(text string) {
	for line := range strings.Lines(text) {
		s.Line(strings.TrimRight(line, "\r\n"))
	}
}

// Success prints a line after a tick.
func (s *Stream) Success(text string) { s.Printf("%s %s\n", s.paint(good, "✓"), Sanitize(text)) }

// Warning prints a line after "warning:".
func (s *Stream) Warning(text string) { s.Printf("%s\n", s.warningLine(text)) }

func (s *Stream) warningLine(text string) string {
	return s.paint(caution, "warning: ") + Sanitize(text)
}

// Warnings prints a line for each warning.
func (s *Stream) Warnings(warnings []string) {
	for _, warning := range warnings {
		s.Printf("%s %s\n", s.paint(caution, "warning:"), Sanitize(warning))
	}
}

// table prints rows in aligned columns.
func (s *Stream) table(rows [][]string) error {
	columns := tabwriter.NewWriter(s, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = strings.ReplaceAll(s.inert(Sanitize(cell)), "\t", " ")
		}
		if _, err := fmt.Fprintln(columns, strings.Join(cells, "\t")); err != nil {
			return err
		}
	}
	return columns.Flush()
}

// JSON prints an indented JSON document.
func (s *Stream) JSON(document any) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(document); err != nil {
		return err
	}
	_, err := io.WriteString(s, s.inertJSON(text.String()))
	return err
}

var (
	good    = ansi.Style{}.ForegroundColor(ansi.Green)
	bad     = ansi.Style{}.ForegroundColor(ansi.Red)
	caution = ansi.Style{}.ForegroundColor(ansi.Yellow)
	accent  = ansi.Style{}.ForegroundColor(ansi.Cyan)
	faint   = ansi.Style{}.Faint()
	strong  = ansi.Style{}.Bold()
)

// paint sanitizes text, and styles it if the stream has colour.
func (s *Stream) paint(style ansi.Style, text string) string {
	if !s.colour {
		return Sanitize(text)
	}
	return style.Styled(Sanitize(text))
}

// Sanitize turns text into one line without control characters, so that a terminal shows it and does not act on it.
func Sanitize(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\t':
			return r
		case r == '\n' || r == '\r':
			return ' '
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			return unicode.ReplacementChar
		}
		return r
	}, strings.ToValidUTF8(text, string(unicode.ReplacementChar)))
}
