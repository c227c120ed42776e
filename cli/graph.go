package cli

import (
	"slices"
	"strings"
)

// graph draws history in the margin, as git does. It is fed commits children first,
// and holds only the lines that are open.
type graph[ID comparable] struct {
	paint func(s style, text string) painted

	lanes   []lane[ID]
	opened  int      // lanes so far, which picks the next colour
	pending [][]cell // rows of the last commit that are yet to be drawn
	width   int      // of its widest row
}

// lane is a line on its way down to a commit.
type lane[ID comparable] struct {
	to    ID
	color style
}

type cell struct {
	glyph string
	color style
}

// add lays out the next commit. Its rows then come from margin.
func (g *graph[ID]) add(id ID, parents []ID) {
	at := laneTo(g.lanes, id)
	if at < 0 {
		at, g.lanes = len(g.lanes), append(g.lanes, g.open(id))
	}
	node := straight(g.lanes)
	node[2*at] = cell{"*", plain}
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
func (g *graph[ID]) gather(lanes []lane[ID], ended int) {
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

func (g *graph[ID]) open(to ID) lane[ID] {
	g.opened++
	return lane[ID]{to, red + style(g.opened-1)%(cyan-red+1)}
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

// settled reports whether the last commit's rows have all been drawn, as they must be before the next.
func (g *graph[ID]) settled() bool { return len(g.pending) == 0 }

// margin returns the start of the next line of output.
func (g *graph[ID]) margin() painted {
	var row []cell
	if g.settled() {
		row = straight(g.lanes)
	} else {
		row, g.pending = g.pending[0], g.pending[1:]
	}
	var b strings.Builder
	for _, c := range row {
		if c.glyph == "" {
			b.WriteByte(' ')
		} else {
			b.WriteString(string(g.paint(c.color, c.glyph)))
		}
	}
	return painted(b.String() + strings.Repeat(" ", g.width-len(row)))
}
