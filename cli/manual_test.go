package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/snap/snap/test/testenv"
)

func readManual(t *testing.T, name string) string {
	text, err := os.ReadFile(filepath.Join(testenv.Root(t), name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestTheCommandReferenceIsCurrent(t *testing.T) {
	s := newSession(t)
	page := "# Commands\n\nThis is what `--help` prints. `UPDATE=1 go test ./cli` writes it.\n"
	eachCommand(Describe("snap"), func(cmd *cobra.Command) {
		if cmd.IsAvailableCommand() {
			help, _, _ := s.run(append(strings.Fields(cmd.CommandPath())[1:], "--help")...)
			help, _, _ = strings.Cut(help, "\nGlobal flags:")
			page += fmt.Sprintf("\n## %s\n\n```text\n%s```\n", cmd.CommandPath(), help)
		}
	})
	if os.Getenv("UPDATE") != "" {
		if err := os.WriteFile(filepath.Join(testenv.Root(t), "docs/commands.md"), []byte(page), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if readManual(t, "docs/commands.md") != page {
		t.Error("docs/commands.md is out of date; UPDATE=1 rewrites it")
	}
}

// readmeProject is the checkout in which the README's session starts. Its claude stands in for an agent that makes one shell call.
const readmeProject = `cd ..; export SNAP_AUTHOR_NAME=you; mkdir -p bin shop/src; PATH=$PWD/bin:$PATH
cat > bin/claude <<'END'
#!/bin/sh
hook() { printf '{"session_id":"1","transcript_path":"t","cwd":"%s","hook_event_name":"%s",%s}' "$PWD" "$1" "$2" | snap agent hook; }
call='"tool_name":"Bash","tool_use_id":"1","tool_input":{"command":"git clean -fdx"}'
hook UserPromptSubmit "\"prompt\":\"$2\""; hook PreToolUse "$call"; rm .env src/cart.js; hook PostToolUse "$call"; echo Done.
END
chmod +x bin/claude; cd shop; git init -q -b main; echo .env > .gitignore; echo shop > src/index.js
git add -A; git -c user.name=you -c user.email=you@example.com commit -qm Start; echo KEY=1 > .env; echo cart > src/cart.js
`

// The README's console blocks are one session. Its sh blocks are make commands, which .ci/run runs.
func TestTheREADMEDoesWhatItShows(t *testing.T) {
	testenv.Need(t, "git")
	sh := newShell(t)
	readme := readManual(t, "README.md")
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(readme, -1) {
		if !regexp.MustCompile(`^(make (install|test)\b.*\n)+$`).MatchString(block[1]) {
			t.Errorf("nothing runs this example:\n%s", block[1])
		}
	}
	script := readmeProject
	want := ""
	for _, block := range regexp.MustCompile("(?s)```console\n(.*?)```").FindAllStringSubmatch(readme, -1) {
		for line := range strings.Lines(block[1]) {
			if command, ok := strings.CutPrefix(line, "$ "); ok {
				script += "cat <<'END'\n" + line + "END\n" + command
			}
			want += line
		}
	}
	if !strings.Contains(script, "snap revert") {
		t.Fatal("the README has lost its transcript")
	}
	varying := regexp.MustCompile(`\b[0-9a-f]{12,64}\b|\d{4}-\d\d-\d\d \d\d:\d\d:\d\d|\b[\d.]+m?s\b *|\d+ private files \(.*\)|(` + regexp.QuoteMeta(sh.root) + `|/home/you)\S*`)
	if got := sh.must(script); varying.ReplaceAllString(got, "…") != varying.ReplaceAllString(want, "…") {
		t.Errorf("the README's commands print:\n%s", got)
	}
}

// anchorsOf gives the names by which a link can lead to each heading of a page.
func anchorsOf(page string) (anchors []string) {
	punctuation := regexp.MustCompile(`[^\w -]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(page, -1) {
		words := punctuation.ReplaceAllString(strings.ToLower(heading[1]), "")
		anchors = append(anchors, strings.ReplaceAll(words, " ", "-"))
	}
	return anchors
}

func TestLinksInTheManualLeadSomewhere(t *testing.T) {
	root := testenv.Root(t)
	pages, _ := filepath.Glob(root + "/docs/*.md")
	for _, page := range append(pages, root+"/README.md", root+"/CONTRIBUTING.md", root+"/CHANGELOG.md") {
		text := readManual(t, strings.TrimPrefix(page, root))
		for _, link := range regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`).FindAllStringSubmatch(text, -1) {
			target := filepath.Join(filepath.Dir(page), cmp.Or(link[1], filepath.Base(page)))
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
				continue
			}
			if link[2] != "" && !slices.Contains(anchorsOf(testenv.ReadFile(t, target)), link[2]) {
				t.Errorf("%s: %s has no heading for #%s", page, target, link[2])
			}
		}
	}
}
