package cli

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

// console is one output stream. Text from a file or a cluster must pass through line, lines, paint or inert
// on its way there, so that it cannot steer the terminal.
type console struct {
	io.Writer
	fd       int
	terminal bool
	colour   bool
}

func newConsole(file *os.File) *console {
	c := &console{Writer: file, fd: int(file.Fd())}
	c.terminal = term.IsTerminal(c.fd) && os.Getenv("TERM") != "dumb" && enableEscapes(file)
	c.colour = c.terminal && os.Getenv("NO_COLOR") == ""
	return c
}

// size is the terminal's width and height, or the customary ones if there is none.
func (c *console) size() (width, height int) {
	if width, height, err := term.GetSize(c.fd); err == nil && width > 0 && height > 0 {
		return width, height
	}
	return 80, 24
}

// printf writes text that is already safe.
func (c *console) printf(format string, args ...any) {
	_, _ = fmt.Fprintf(c, format, args...) // a stream that fails has nowhere to say so
}

func (c *console) line(text string) { c.printf("%s\n", inert(text)) }

func (c *console) lines(text string) {
	for line := range strings.Lines(text) {
		c.line(strings.TrimRight(line, "\r\n"))
	}
}

func (c *console) warning(text string) {
	c.printf("%s%s\n", c.paint(caution, "warning: "), inert(text))
}

// table prints rows in aligned columns.
func (c *console) table(rows [][]string) error {
	columns := tabwriter.NewWriter(c, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = strings.ReplaceAll(inert(cell), "\t", " ")
		}
		if _, err := fmt.Fprintln(columns, strings.Join(cells, "\t")); err != nil {
			return err
		}
	}
	return columns.Flush()
}

func (c *console) json(document any) error {
	encoder := json.NewEncoder(c)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(document)
}

var (
	good    = ansi.Style{}.ForegroundColor(ansi.Green)
	bad     = ansi.Style{}.ForegroundColor(ansi.Red)
	caution = ansi.Style{}.ForegroundColor(ansi.Yellow)
	accent  = ansi.Style{}.ForegroundColor(ansi.Cyan)
	faint   = ansi.Style{}.Faint()
	strong  = ansi.Style{}.Bold()
)

func (c *console) paint(style ansi.Style, text string) string {
	if !c.colour {
		return inert(text)
	}
	return style.Styled(inert(text))
}

// inert makes text one line that a terminal only shows.
func inert(text string) string {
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
