package overlap

import (
	"fmt"
	"strings"
	"testing"
)

func TestEachPathHasTheOwnersThatTheRulesGiveIt(t *testing.T) {
	shell, other := Span{ID: "shell"}, Span{ID: "other"}
	edit := func(id string, paths ...string) Span { return Span{ID: id, Paths: paths} }
	for name, c := range map[string]struct {
		spans []Span
		want  string // The owners of a, d/b, d/c and z.
	}{
		"none":                   {nil, "[] [] [] []"},
		"one":                    {[]Span{shell}, "[shell] [shell] [shell] [shell]"},
		"declared comes first":   {[]Span{shell, edit("e", "a")}, "[e] [shell] [shell] [shell]"},
		"only declared":          {[]Span{edit("e", "a"), edit("f", "d/b")}, "[e] [f] [] []"},
		"two shells":             {[]Span{shell, other, edit("e", "a")}, "[e] [shell other] [shell other] [shell other]"},
		"a file in a folder":     {[]Span{edit("e", "d"), edit("f", "d/b", "z")}, "[] [e f] [e] [f]"},
		"a child":                {[]Span{shell, {ID: "child", Parent: "shell"}}, "[child] [child] [child] [child]"},
		"a child that declares":  {[]Span{shell, {ID: "child", Parent: "shell", Paths: []string{"a"}}}, "[child] [shell] [shell] [shell]"},
		"a child and a stranger": {[]Span{shell, {ID: "child", Parent: "shell"}, other}, "[child other] [child other] [child other] [child other]"},
		"lapsed":                 {[]Span{{ID: "old", Lapsed: true}, {ID: "e", Lapsed: true, Paths: []string{"a"}}}, "[e] [old?] [old?] [old?]"},
		"lapsed beside a shell":  {[]Span{{ID: "old", Lapsed: true}, shell}, "[shell] [shell] [shell] [shell]"},
	} {
		var got []string
		for _, path := range []string{"a", "d/b", "d/c", "z"} {
			for _, share := range Shares(c.spans) {
				if !share.Holds(path) {
					continue
				}
				owners := share.Owners
				for _, id := range share.Possibly {
					owners = append(owners, id+"?")
				}
				got = append(got, fmt.Sprint(owners))
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
