package likegit

import (
	"os"
	"strings"
	"testing"

	"github.com/snap/snap/test/assert"
)

func (p *pair) record(message string) {
	p.mustGit("add", "-A")
	p.agree("commit", "-m", message)
}

func TestDiffsAndSearchesPrintAsGitsDo(t *testing.T) {
	p := newPair(t)
	long := func(word string) string { return strings.Repeat(word+" is a line\n", 9) }
	for name, text := range map[string]string{
		"space.c": "if (a)  {\n\tb();\n}\n", "both.c": "x = 1;\none two\n  three\n", "words.md": "The quick brown fox\njumps over\nthe dog\n", "bin": "a\x00b needle\n",
		"src/old/x.go": long("x"), "src/y.go": long("y"), "top.go": long("top"), "lib/z.go": long("z"), "[id].tsx": "Needle\n", "i.tsx": "needles\r\nlast needle",
	} {
		p.write(name, text)
	}
	p.record("First line\nand second\n\nA body,\n\nin two parts.")
	for name, text := range map[string]string{
		"space.c": "if (a) {\n    b();\n}\n", "both.c": "x=1;\none 2\nthree\n", "words.md": "The slow brown fox\nthe lazy dog\nsleeps\n", "bin": "a\x00c needle\n",
		"src/old/x.go": "", "src/new/x.go": long("x"), "src/y.go": "", "src/deep/y.go": long("y") + "more\n", "top.go": "", "lib/top.go": long("top"),
		"lib/z.go": "", "lib/w.go": long("z"), "[id].tsx": "Needle 2\n", "i.tsx": "needles\r\nneedle",
	} {
		p.write(name, text)
	}
	assert.NoError(t, os.Remove(p.snapDir+"/src/old"))
	p.record("Second")

	for _, args := range [][]string{
		{"--numstat"}, {"-w", "--", "*.c"}, {"-b", "--", "*.c"}, {"-w", "--exit-code", "--", "space.c"}, {"--word-diff", "--", "words.md"},
		{"--name-status", "--", "[id].tsx", ":!i.tsx"}, {"--name-only", "--", "*/y.go"}, {"--name-only", "--", ":(glob)*.go"}, {"--name-only", "--", ":(icase)WORDS.*"},
		{"--numstat", "--", ":^src", ":(exclude)lib/w.go"}, {"--exit-code", "--", "*.rs"},
	} {
		p.printAlike(append([]string{"diff", "HEAD~1", "HEAD"}, args...)...)
	}
	for _, args := range [][]string{
		{"needle"}, {"-I", "-n", "-i", "needle"}, {"-w", "needle", "HEAD~1"}, {"-l", "e", "HEAD", "HEAD~1"}, {"-F", "b();"}, {"b()"}, {"-c", "line$", "--", "lib"},
		{"-A1", "-n", "two\\|slow", "HEAD~1", "HEAD"}, {"absent"}, {"-q", "needle"}, {"-B", "2", "more"},
	} {
		p.printAlike(append([]string{"grep"}, args...)...)
	}
	for _, format := range []string{"%s", "format:%s", "[%b]", "[%B]", "%an%x09%al%n%%%q", "%<(9,trunc)%s|%>(6)%an|", "%ad %at", "%D", "%d"} {
		p.printAlike("log", "--decorate", "--format="+format)
	}
	p.printAlike("log", "--reverse", "--date=short", "--pretty=format:%cd %s")
	p.printAlike("log", "--follow", "--format=%s", "--name-only", "src/deep/y.go")
	p.printAlike("log", "--format=%s", "--numstat", "-1")
}

func TestAPatternThatMatchesNothingFailsWhereGitsDoes(t *testing.T) {
	p := newPair(t)
	p.write("a.go", "one\n")
	p.write("b.txt", "one\n")
	p.record("First")
	p.write("b.txt", "two\n")
	for _, command := range []string{"status", "diff", "log", "show", "restore", "checkout", "commit -m x", "stash push", "rm --cached", "archive HEAD", "grep one"} {
		p.agree(append(strings.Fields(command), "--", "*.rs")...)
	}
	// This one matches a file, which has not changed.
	for _, command := range []string{"restore", "commit -m x", "stash push", "archive HEAD", "rm --cached"} {
		p.agree(append(strings.Fields(command), "--", "*.go")...)
	}
	p.requireSameFiles()
}
