// Command manual writes the man pages and shell completions of a program called NAME into a share folder.
package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra/doc"

	"github.com/snap/snap/cli"
)

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: manual NAME DIR")
		os.Exit(1)
	}
	if err := write(os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, "manual:", err)
		os.Exit(1)
	}
}

func write(name, share string) error {
	for shell, file := range map[string]string{
		"bash": "bash-completion/completions/" + name, "zsh": "zsh/vendor-completions/_" + name, "fish": "fish/vendor_completions.d/" + name + ".fish",
	} {
		var script bytes.Buffer
		if cli.Run(context.Background(), cli.Env{Args: []string{name, "completion", shell}, Stdout: &script, Stderr: os.Stderr}) != 0 {
			return fmt.Errorf("no completion for %s", shell)
		}
		path := filepath.Join(share, file)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, script.Bytes(), 0o644); err != nil {
			return err
		}
	}
	pages := filepath.Join(share, "man/man1")
	if err := os.MkdirAll(pages, 0o755); err != nil {
		return err
	}
	root := cli.Describe(name)
	root.DisableAutoGenTag = true
	return doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "snap", Manual: "snap manual"}, pages)
}
