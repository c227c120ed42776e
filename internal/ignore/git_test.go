package ignore

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

var rounds = flag.Int("rounds", 400, "sets of random rules to compare with git")

// tree is a git repository of untracked files.
type tree struct {
	*testing.T
	root string
	fold bool // core.ignoreCase
}

func newTree(t *testing.T) tree {
	root := t.TempDir()
	testenv.Git(t, root, "init", "-q")
	return tree{T: t, root: root}
}

func (t tree) write(name, text string) {
	name = filepath.Join(t.root, name)
	assert.NoError(t, os.MkdirAll(filepath.Dir(name), 0o755))
	assert.NoError(t, os.WriteFile(name, []byte(text), 0o644))
}

func (t tree) walk(r *Rules, dir string) (kept []string) {
	entries, err := os.ReadDir(filepath.Join(t.root, dir))
	assert.NoError(t, err)
	text, _ := os.ReadFile(filepath.Join(t.root, dir, ".gitignore"))
	r = child(t, r, dir, string(text), "")
	for _, e := range entries {
		switch name := path.Join(dir, e.Name()); {
		case name == ".git" || r.Ignored(name, e.IsDir()):
		case e.IsDir():
			kept = append(kept, t.walk(r, name)...)
		default:
			kept = append(kept, name)
		}
	}
	return kept
}

// compare returns the files that are not ignored, once git agrees on them.
func (t tree) compare(rules string) []string {
	t.Helper()
	out := testenv.Git(t, t.root, "-c", fmt.Sprint("core.ignoreCase=", t.fold), "ls-files", "-z", "-o", "--exclude-standard")
	git := strings.FieldsFunc(out, func(r rune) bool { return r == 0 })
	ours := t.walk(assert.Must(Outer{FoldCase: t.fold}.Rules(nil))(t), "")
	slices.Sort(git)
	slices.Sort(ours)
	if !slices.Equal(git, ours) {
		only := func(a, b []string) []string {
			return slices.DeleteFunc(slices.Clone(a), func(s string) bool { return slices.Contains(b, s) })
		}
		t.Fatalf("rules %q:\nonly git keeps %q\nonly snap keeps %q", rules, only(git, ours), only(ours, git))
	}
	return ours
}

func TestNegationUnderExcludedDirectories(t *testing.T) {
	tr := newTree(t)
	tr.write(".gitignore", "out/gen\n**/third/\ntmp/\n!tmp/k/*\n")
	tr.write("out/gen/.gitignore", "!keep\n")
	tr.write("pkg/.gitignore", "!third\n")
	for _, name := range []string{"out/gen/keep", "pkg/third/f", "tmp/k/f"} {
		tr.write(name, "")
	}
	if got := tr.compare(""); !slices.Equal(got, []string{".gitignore", "pkg/.gitignore", "pkg/third/f"}) {
		t.Errorf("kept %q", got)
	}
}

func TestClassesAgainstGit(t *testing.T) {
	tr := newTree(t)
	last := byte(255)
	if runtime.GOOS == "darwin" { // APFS takes only UTF-8.
		last = 127
	}
	for c := last; c > 0; c-- {
		if c != '/' {
			tr.write("x"+string([]byte{c}), "")
		}
	}
	classes := strings.Fields(`[]] [!]] []-a] [a-] [-a] [a-c-e] [c-a] [\]] [+-\]] [\a-c] [a\-c] [^a] [! [a [a\ [[:] [[::]]
		[[:a] [[:alpha] [[:nope:]a] [[:digit:]-z] [+-[:digit:]] [[:alpha:] [--0] [!/] [[] [\\] ? \? \`)
	for name := range strings.FieldsSeq("alnum alpha blank cntrl digit graph lower print punct space upper xdigit") {
		classes = append(classes, "[[:"+name+":]]")
	}
	for _, class := range append(classes, "[\x80-\xfe]") {
		tr.write(".gitignore", "x"+class)
		tr.compare(class)
	}
}

func TestFoldedCaseAgainstGit(t *testing.T) {
	tr := newTree(t)
	tr.fold = true
	for _, name := range []string{"Key.PEM", "b.pem", "xA", "xb", "xZ", "x_", "Dir/File", "Dir/other", "É"} {
		tr.write(name, "")
	}
	for pattern := range strings.FieldsSeq(`*.pem *.PEM key.pem K*.p?m dir/file DIR/ /dIr/*E xa XB x[a] x[A] x[!A] x[!a] x[A-C] x[a-c]
		x[X-_] x[!A-C] x[[:upper:]] x[[:lower:]] x\a *\a é`) {
		tr.write(".gitignore", pattern)
		tr.compare(pattern)
	}
}

func TestRandomRulesAgainstGit(t *testing.T) {
	tr := newTree(t)
	dirs := []string{"", "a", "a/b", "a/b/a", "b", "b/a", "b/a/b", "ab"}
	for _, dir := range dirs {
		for _, name := range []string{"c", "ac", "a.o", "b.o", ".o", "c ", "#c", "!c", "*", "[c]", `c\`, "ß", "c\r"} {
			tr.write(path.Join(dir, name), "")
		}
	}
	rng := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[rng.IntN(len(from))] }
	// Some versions of git let ** cross slashes straight after a literal
	// prefix, against their own manual.
	disputed := regexp.MustCompile(`^[^*?[\\]*[^*?[\\/]\*\*`)
	outcomes := map[string]bool{}
	for range *rounds {
		var all strings.Builder
		for _, dir := range dirs[:3] {
			text := pick("", "", "", "\xef\xbb\xbf")
			for range rng.IntN(6) {
				line := pick("", "", "", "/", "**/")
				for range 1 + rng.IntN(4) {
					line += pick("a", "b", "c", "a/", "b/", "/", "*", "*", "**", "/**", "**/", "/**/", "?", ".o", "[a-c]", "[!a]",
						pick(" ", `\ `, `\`, `\\`, `\/`, `\*`, `\#`, `\!`, "#", "!", "[", "]", "[/a]", "\r", "\x00", "ß"))
				}
				if !disputed.MatchString(line) {
					text += pick("", "", "!") + line + pick("\n", "\n", "\n", "/\n", "\r\n", "  \n")
				}
			}
			text = strings.TrimSuffix(text, pick("", "\n"))
			tr.write(path.Join(dir, ".gitignore"), text)
			fmt.Fprintf(&all, "<%s>%s", dir, text)
		}
		outcomes[strings.Join(tr.compare(all.String()), "\x00")] = true
	}
	if len(outcomes) < *rounds/8 {
		t.Errorf("only %d different outcomes: the rules match too little to prove anything", len(outcomes))
	}
}
