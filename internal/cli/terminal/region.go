package terminal

import (
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// region is the part of a terminal, below all that was printed, that is drawn again and again.
// It never reads from the terminal or changes its mode, so a killed process leaves it usable.
type region struct {
	stream *Stream
	widths []int
}

// draw replaces the region's rows, after printing the permanent lines above it. Both must be sanitized already.
func (r *region) draw(permanent, rows []string) {
	width, height := r.stream.Size()
	if room := max(2, height-1); len(rows) > room {
		rows = append(rows[:room-1:room-1], fmt.Sprintf("… and %d more", len(rows)-room+1))
	}
	var frame strings.Builder
	if drawn := r.height(width); drawn > 0 {
		frame.WriteString(ansi.CursorUp(drawn) + "\r" + ansi.EraseScreenBelow)
	}
	for _, line := range permanent {
		frame.WriteString(line + "\n")
	}
	r.widths = r.widths[:0]
	for _, row := range rows {
		row = ansi.Truncate(strings.ReplaceAll(row, "\t", " "), width-1, "…")
		r.widths = append(r.widths, ansi.StringWidth(row))
		frame.WriteString(row + "\n")
	}
	r.stream.Printf("%s", frame.String())
}

// height counts screen lines, which are more than the rows if the window has narrowed since.
func (r *region) height(width int) int {
	lines := 0
	for _, rowWidth := range r.widths {
		lines += max(1, (rowWidth+width-1)/width)
	}
	return lines
}
