package patch

import (
	"bufio"
	"bytes"
	"strings"

	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
)

// Hunk is part of a change to a text file, which can be taken or left.
type Hunk struct {
	Header string // Its @@ line.
	Body   string
	// Edits numbers the runs of changed lines that it shows, among all of the file's.
	Edits []int
	// Parts has a hunk for each of those, if there are several.
	Parts []Hunk
}

// Hunks divides a change as a patch does. One to anything but the lines of a file that stays has none, and can only be taken whole.
func Hunks(c objects.Change, open merge.Opener) ([]Hunk, error) {
	if c.From.Type != objects.File || c.To.Type != objects.File || c.OldPath != "" {
		return nil, nil
	}
	from, to, isText, err := load(c, open)
	if !isText {
		return nil, err
	}
	text := compare(from.text, to.text, ExactSpace)
	singles := text.groups(DefaultContext, -1)
	var hunks []Hunk
	for _, g := range text.groups(DefaultContext, 2*DefaultContext) {
		h := text.hunk(g)
		for i := 0; g.count > 1 && i < g.count; i++ {
			h.Parts = append(h.Parts, text.hunk(singles[g.first+i]))
		}
		hunks = append(hunks, h)
	}
	return hunks, nil
}

func (c comparison) hunk(g group) Hunk {
	var body strings.Builder
	w := bufio.NewWriter(&body)
	c.writeBody(w, g, false)
	_ = w.Flush() // A strings.Builder takes everything.
	h := Hunk{Header: c.ranges(g), Body: body.String()}
	for i := range g.count {
		h.Edits = append(h.Edits, g.first+i)
	}
	return h
}

// Part returns the content of c's old file with only some of the edits that [Hunks] numbers.
func Part(s objects.ReadWriter, c objects.Change, isTaken func(edit int) bool) (objects.Blob, error) {
	from, to, _, err := load(c, merge.StoreOpener(s))
	if err != nil {
		return objects.Blob{}, err
	}
	text := compare(from.text, to.text, ExactSpace)
	var lines [][]byte
	at := 0
	for i, e := range text.edits {
		if isTaken(i) {
			lines = append(append(lines, text.a[at:e.A]...), text.b[e.B:e.B+e.BLen]...)
			at = e.A + e.ALen
		}
	}
	return objects.WriteBytes(s, bytes.Join(append(lines, text.a[at:]...), nil))
}
