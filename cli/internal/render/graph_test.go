package render

import (
	"strings"
	"testing"

	"github.com/snap/snap/cli/internal/term"
)

func TestGraph(t *testing.T) {
	// Each commit is its letter and then its parents'.
	for _, c := range []struct{ name, commits, want string }{
		{name: "line", commits: "cb ba a", want: `
* c
* b
* a`},
		{name: "merge", commits: "mbc ba ca a", want: `
*   m
|\
* | b
| * c
|/
* a`},
		{name: "octopus", commits: "mbcd ba ca da a", want: `
*     m
|\
| |\
* | | b
| * | c
|/ /
| * d
|/
* a`},
		{name: "a merge pushes a lane aside", commits: "xm yz mab a b z", want: `
* x
| * y
* |   m
|\ \
* | | a
 / /
* | b
 /
* z`},
		{name: "crossing", commits: "xa yb za ba a", want: `
* x
| * y
| | * z
| |/
|/|
| * b
|/
* a`},
	} {
		t.Run(c.name, func(t *testing.T) {
			g := Graph[byte]{Paint: func(_ term.Style, text string) term.Painted { return term.Painted(text) }}
			got := ""
			for commit := range strings.FieldsSeq(c.commits) {
				g.Add(commit[0], []byte(commit[1:]))
				got += "\n" + string(g.Margin()) + commit[:1]
				for !g.Drawn() {
					got += "\n" + strings.TrimRight(string(g.Margin()), " ")
				}
			}
			if got != c.want {
				t.Errorf("got:%s\nwant:%s", got, c.want)
			}
			if len(g.lanes) > 0 {
				t.Errorf("lanes left open: %v", g.lanes)
			}
		})
	}
}
