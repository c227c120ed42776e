package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/snap/snap/test/assert"
)

func TestPagesAndCompletionsTakeTheProgramsName(t *testing.T) {
	share := t.TempDir()
	assert.NoError(t, write("snapfs", share))
	for file, want := range map[string]string{
		"man/man1/snapfs-commit.1":              "snapfs commit -m",
		"bash-completion/completions/snapfs":    "__start_snapfs",
		"zsh/vendor-completions/_snapfs":        "#compdef snapfs",
		"fish/vendor_completions.d/snapfs.fish": "complete -c snapfs",
	} {
		if text := assert.Must(os.ReadFile(filepath.Join(share, file)))(t); !strings.Contains(string(text), want) {
			t.Errorf("%s lacks %q", file, want)
		}
	}
}
