package term

import "github.com/charmbracelet/lipgloss"

// Cell is one value of a [Table].
type Cell struct {
	Style Style
	Text  string // on one line, and already escaped
}

// Table aligns rows in columns. It holds a bounded number of them, so the
// columns of a long one may widen further down.
type Table struct {
	// WrapsLast puts the last column on lines of its own, if a terminal is too narrow for the table.
	WrapsLast bool

	out    *Output
	rows   [][]Cell
	widths []int
}

// Add appends a row.
func (t *Table) Add(row []Cell) {
	const held = 1000
	if t.widths == nil {
		t.widths = make([]int, len(row))
	}
	for i, c := range row {
		// A long value is never cut short: it only pushes its own row out.
		t.widths[i] = max(t.widths[i], min(lipgloss.Width(c.Text), t.out.Width))
	}
	t.rows = append(t.rows, row)
	if len(t.rows) == held {
		t.Flush()
	}
}

// Flush prints the rows that are held.
func (t *Table) Flush() {
	const gap = "  "
	width := -len(gap)
	for _, w := range t.widths {
		width += w + len(gap)
	}
	wraps := t.WrapsLast && t.out.Terminal && width > t.out.Width
	for _, row := range t.rows {
		for i, c := range row {
			after := Pad(c.Text, t.widths[i])[len(c.Text):] + gap
			switch {
			case i == len(row)-1:
				after = "\n"
			case i == len(row)-2 && wraps:
				after = "\n" + gap
			}
			t.out.Printf("%s%s", t.out.Paint(c.Style, c.Text), after)
		}
	}
	t.rows = nil
}

// NewTable starts a table. Flush it after the last row.
func NewTable(out *Output) *Table { return &Table{out: out} }
