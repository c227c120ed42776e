package apply

import (
	"strings"

	"github.com/snap/snap/internal/lazy"
)

var gitHeader = lazy.Regexp(`(?m)^diff --git .*\n(?:(?:old|new|deleted|copy|rename|similarity|dissimilarity|index|---|\+\+\+) .*\n)*`)

// withPrefixes puts a folder in front of the names in git's headers. The parser always takes one off,
// even where git diff --no-prefix has written none.
func withPrefixes(patch []byte) []byte {
	return gitHeader().ReplaceAllFunc(patch, func(header []byte) []byte {
		var changed []byte
		for line := range strings.Lines(string(header)) {
			changed = append(changed, prefixNames(strings.TrimSuffix(line, "\n"))+"\n"...)
		}
		return changed
	})
}

func prefixNames(line string) string {
	if names, isFirst := strings.CutPrefix(line, "diff --git "); isFirst {
		// Names may have spaces. The two are the same, unless later lines give them as those of a rename or a copy.
		name := names[:len(names)/2]
		if names != name+" "+name {
			return line
		}
		return "diff --git " + prefixName(name) + " " + prefixName(name)
	}
	sign, name, _ := strings.Cut(line, " ")
	if (sign == "---" || sign == "+++") && name != "/dev/null" {
		return sign + " " + prefixName(name)
	}
	return line
}

func prefixName(name string) string {
	if rest, isQuoted := strings.CutPrefix(name, `"`); isQuoted {
		return `"a/` + rest
	}
	return "a/" + name
}
