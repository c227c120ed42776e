package cli

import "github.com/charmbracelet/lipgloss"

type tableCell struct {
	look style
	text string // on one line, and already escaped
}

// table aligns rows in columns. It holds a bounded number of them, so the
// columns of a long one may widen further down.
type table struct {
	out    *output
	rows   [][]tableCell
	widths []int
}

func (t *table) add(row []tableCell) {
	const held = 1000
	if t.widths == nil {
		t.widths = make([]int, len(row))
	}
	for i, c := range row {
		// A long value is never cut short: it only pushes its own row out.
		t.widths[i] = max(t.widths[i], min(lipgloss.Width(c.text), t.out.width))
	}
	t.rows = append(t.rows, row)
	if len(t.rows) == held {
		t.flush()
	}
}

func (t *table) flush() {
	for _, row := range t.rows {
		for i, c := range row {
			gap := "\n"
			if i < len(row)-1 {
				gap = pad(c.text, t.widths[i])[len(c.text):] + "  "
			}
			t.out.printf("%s%s", t.out.paint(c.look, c.text), gap)
		}
	}
	t.rows = nil
}
