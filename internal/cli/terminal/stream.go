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

// Stream is one output stream. Text from a file or a cluster must pass through line, lines, paint or inert
// on its way there, so that it cannot steer the terminal.
type Stream struct {
	io.Writer
	fd       int
	terminal bool
	colour   bool
}

func NewStream(file *os.File) *Stream {
	c := &Stream{Writer: file, fd: int(file.Fd())}
	c.terminal = term.IsTerminal(c.fd) && os.Getenv("TERM") != "dumb" && enableEscapes(file)
	c.colour = c.terminal && os.Getenv("NO_COLOR") == ""
	return c
}

// IsTerminal reports whether the stream is a terminal that understands escape sequences.
func (c *Stream) IsTerminal() bool { return c.terminal }

// Size is the terminal's width and height, or the customary ones if there is none.
func (c *Stream) Size() (width, height int) {
	if width, height, err := term.GetSize(c.fd); err == nil && width > 0 && height > 0 {
		return width, height
	}
	return 80, 24
}

// Printf writes text that is already safe.
func (c *Stream) Printf(format string, args ...any) {
	_, _ = fmt.Fprintf(c, format, args...) // a stream that fails has nowhere to say so
}

func (c *Stream) Line(text string) { c.Printf("%s\n", Sanitize(text)) }

func (c *Stream) Lines(text string) {
	for line := range strings.Lines(text) {
		c.Line(strings.TrimRight(line, "\r\n"))
	}
}

func (c *Stream) Warning(text string) {
	c.Printf("%s%s\n", c.Paint(Caution, "warning: "), Sanitize(text))
}

// Warnings prints a line for each warning.
func (c *Stream) Warnings(warnings []string) {
	for _, warning := range warnings {
		c.Printf("%s %s\n", c.Paint(Caution, "warning:"), Sanitize(warning))
	}
}

// Table prints rows in aligned columns.
func (c *Stream) Table(rows [][]string) error {
	columns := tabwriter.NewWriter(c, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = strings.ReplaceAll(Sanitize(cell), "\t", " ")
		}
		if _, err := fmt.Fprintln(columns, strings.Join(cells, "\t")); err != nil {
			return err
		}
	}
	return columns.Flush()
}

func (c *Stream) JSON(document any) error {
	encoder := json.NewEncoder(c)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(document)
}

var (
	Good    = ansi.Style{}.ForegroundColor(ansi.Green)
	Bad     = ansi.Style{}.ForegroundColor(ansi.Red)
	Caution = ansi.Style{}.ForegroundColor(ansi.Yellow)
	Accent  = ansi.Style{}.ForegroundColor(ansi.Cyan)
	Faint   = ansi.Style{}.Faint()
	Strong  = ansi.Style{}.Bold()
)

func (c *Stream) Paint(style ansi.Style, text string) string {
	if !c.colour {
		return Sanitize(text)
	}
	return style.Styled(Sanitize(text))
}

// Sanitize makes text one line that a terminal only shows.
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
