package cli

import (
	"strings"
	"testing"
)

func TestGraph(t *testing.T) {
	// Each commit is its letter and then its parents'.
	for _, c := range []struct{ name, commits, want string }{
		{"line", "cb ba a", `
* c
* b
* a`},
		{"merge", "mbc ba ca a", `
*   m
|\
* | b
| * c
|/
* a`},
		{"octopus", "mbcd ba ca da a", `
*     m
|\
| |\
* | | b
| * | c
|/ /
| * d
|/
* a`},
		{"a merge pushes a lane aside", "xm yz mab a b z", `
* x
| * y
* |   m
|\ \
* | | a
 / /
* | b
 /
* z`},
		{"crossing", "xa yb za ba a", `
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
			g := graph[byte]{paint: func(_ style, text string) painted { return painted(text) }}
			got := ""
			for commit := range strings.FieldsSeq(c.commits) {
				g.add(commit[0], []byte(commit[1:]))
				got += "\n" + string(g.margin()) + commit[:1]
				for !g.settled() {
					got += "\n" + strings.TrimRight(string(g.margin()), " ")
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
