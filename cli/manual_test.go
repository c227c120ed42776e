package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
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

// The README's console blocks are one session. Its sh blocks are make commands, which .ci/run runs.
func TestTheREADMEDoesWhatItShows(t *testing.T) {
	sh := newMountShell(t)
	readme := readManual(t, "README.md")
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(readme, -1) {
		if !regexp.MustCompile(`^(make (install|test)\b.*\n)+$`).MatchString(block[1]) {
			t.Errorf("nothing runs this example:\n%s", block[1])
		}
	}
	script := "cd ..; export SNAP_AUTHOR_NAME=you\n"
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
	varying := regexp.MustCompile(`\b[0-9a-f]{12,64}\b|\d{4}-\d\d-\d\d \d\d:\d\d:\d\d|\b[\d.]+m?s\b *|(` + regexp.QuoteMeta(sh.root) + `|/home/you)\S*`)
	if got := sh.must(script); varying.ReplaceAllString(got, "…") != varying.ReplaceAllString(want, "…") {
		t.Errorf("the README's commands print:\n%s", got)
	}
}

func TestLinksInTheManualLeadSomewhere(t *testing.T) {
	root := testenv.Root(t)
	pages, _ := filepath.Glob(root + "/docs/*.md")
	for _, page := range append(pages, root+"/README.md", root+"/CONTRIBUTING.md") {
		text := readManual(t, strings.TrimPrefix(page, root))
		for _, link := range regexp.MustCompile(`\]\(([\w./-]+)(#[\w-]+)?\)`).FindAllStringSubmatch(text, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), link[1])); err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
	}
}
