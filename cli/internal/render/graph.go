package render

import (
	"slices"
	"strings"

	"github.com/snap/snap/cli/internal/term"
)

// Graph draws history in the margin, as git does. It is fed commits children first,
// and holds only the lines that are open.
type Graph[ID comparable] struct {
	Paint func(s term.Style, text string) term.Painted

	lanes   []lane[ID]
	opened  int      // lanes so far, which picks the next colour
	pending [][]cell // rows of the last commit that are yet to be drawn
	width   int      // of its widest row
}

// lane is a line on its way down to a commit.
type lane[ID comparable] struct {
	to    ID
	color term.Style
}

type cell struct {
	glyph string
	color term.Style
}

// Add lays out the next commit. Its rows then come from margin.
func (g *Graph[ID]) Add(id ID, parents []ID) {
	at := laneTo(g.lanes, id)
	if at < 0 {
		at = len(g.lanes)
		g.lanes = append(g.lanes, g.open(id))
	}
	node := straight(g.lanes)
	node[2*at] = cell{"*", term.Plain}
	g.pending = [][]cell{node}

	lanes := g.lanes
	for i, parent := range parents {
		if i == 0 {
			lanes[at].to = parent
			continue
		}
		// Each further parent forks off to the right, pushing the lanes there aside.
		lanes = slices.Insert(lanes, at+i, g.open(parent))
		row := straight(lanes)
		for j := at + i; j < len(lanes); j++ {
			row[2*j-1], row[2*j] = cell{`\`, lanes[j].color}, cell{}
		}
		g.pending = append(g.pending, row)
	}
	ended := -1
	if len(parents) == 0 {
		ended = at
	}
	g.width = 2 * len(lanes)
	g.gather(lanes, ended)
}

// gather joins the lanes that lead to one commit and closes up gaps, moving each a column a row.
func (g *Graph[ID]) gather(lanes []lane[ID], ended int) {
	g.lanes = nil
	steps := 0
	for i, l := range lanes {
		if i != ended {
			if laneTo(g.lanes, l.to) < 0 {
				g.lanes = append(g.lanes, l)
			}
			steps = max(steps, i-laneTo(g.lanes, l.to))
		}
	}
	for step := range steps {
		row := make([]cell, g.width)
		for i, l := range slices.Backward(lanes) {
			switch target := laneTo(g.lanes, l.to); {
			case i == ended:
			case i-step > target:
				row[2*(i-step)-1] = cell{"/", l.color}
			default:
				row[2*target] = cell{"|", l.color}
			}
		}
		g.pending = append(g.pending, row)
	}
}

func (g *Graph[ID]) open(to ID) lane[ID] {
	g.opened++
	return lane[ID]{to, term.Red + term.Style(g.opened-1)%(term.Cyan-term.Red+1)}
}

func laneTo[ID comparable](lanes []lane[ID], id ID) int {
	return slices.IndexFunc(lanes, func(l lane[ID]) bool { return l.to == id })
}

func straight[ID comparable](lanes []lane[ID]) []cell {
	row := make([]cell, 2*len(lanes))
	for i, l := range lanes {
		row[2*i] = cell{"|", l.color}
	}
	return row
}

// Drawn reports whether the last commit's rows have all been drawn, as they must be before the next.
func (g *Graph[ID]) Drawn() bool { return len(g.pending) == 0 }

// Margin returns the start of the next line of output.
func (g *Graph[ID]) Margin() term.Painted {
	var row []cell
	if g.Drawn() {
		row = straight(g.lanes)
	} else {
		row, g.pending = g.pending[0], g.pending[1:]
	}
	var b strings.Builder
	for _, c := range row {
		if c.glyph == "" {
			b.WriteByte(' ')
		} else {
			b.WriteString(string(g.Paint(c.color, c.glyph)))
		}
	}
	return term.Painted(b.String() + strings.Repeat(" ", g.width-len(row)))
}
