package diagram

import "fmt"

// The template repeats the size of a box, so change both together.
const (
	boxWidth, boxHeight = 208, 62
	gap, margin         = 56, 6
	columnWidth         = boxWidth + gap
	rowHeight           = boxHeight + 12
)

// place draws some of the lanes. They get one width, so that they shrink alike and their columns stay in line.
func (d *Diagram) place(trees []*tree, drawn []int, options Options) {
	var indent, columns int
	for _, i := range drawn {
		indent = max(indent, depth(trees[i].before))
	}
	for _, i := range drawn {
		d.Lanes[i].place(trees[i], indent, options)
		columns = max(columns, d.Lanes[i].Columns)
	}
	for _, i := range drawn {
		d.Lanes[i].Columns = columns
		d.Lanes[i].Width = columns*columnWidth - gap + 2*margin
	}
}

// place puts each box in the row of its first branch, so that a branch that grows moves nothing above it.
func (l *Lane) place(t *tree, column int, options Options) {
	root := single(l.Key, t, options)
	l.add(root.Box, column, 0)
	rows := max(1, l.branches(root.Key+"<", t.before, column, 0, -1, options), l.branches(root.Key, t.after, column, 0, 1, options))
	l.Height = (rows-1)*rowHeight + boxHeight + 2*margin
}

// branches places the neighbours of the box at a column and row, one step to its side, and returns their rows.
func (l *Lane) branches(parent string, trees []*tree, column, row, step int, options Options) (rows int) {
	for _, s := range fold(parent, trees, options) {
		box := l.add(s.Box, column+step, row+rows)
		if s.Edge != "" {
			fromX := margin + column*columnWidth + boxWidth
			fromY := margin + row*rowHeight + boxHeight/2
			toX, toY := box.X, box.Y+boxHeight/2
			if step < 0 {
				fromX, toX = fromX-boxWidth, toX+boxWidth
			}
			path := fmt.Sprintf("M%d %dH%d", fromX, fromY, toX)
			if trunk := fromX + 10*step; toY > fromY {
				path = fmt.Sprintf("M%d %dV%dq0 8 %d 8H%d", trunk, fromY, toY-8, 8*step, toX)
			}
			l.Lines = append(l.Lines, Line{s.Edge, path, toX - 23*step, toY - 5})
		}
		next := s.after
		if step < 0 {
			next = s.before
		}
		rows += max(1, l.branches(s.Key, next, column+step, row+rows, step, options))
	}
	return rows
}

func (l *Lane) add(box Box, column, row int) Box {
	box.X = margin + column*columnWidth
	box.Y = margin + row*rowHeight
	l.Boxes = append(l.Boxes, box)
	l.Columns = max(l.Columns, column+1)
	return box
}
