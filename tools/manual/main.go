// Command manual writes the man pages and shell completions of a program called NAME into a share folder.
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra/doc"

	"github.com/snap/snap/cli"
)

func main() {
	err := errors.New("usage: manual NAME DIR")
	if len(os.Args) == 3 {
		err = write(os.Args[1], os.Args[2])
	}
	if err != nil {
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
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, script.Bytes(), 0o644)); err != nil {
			return err
		}
	}
	pages, root := filepath.Join(share, "man/man1"), cli.Describe(name)
	root.DisableAutoGenTag = true
	return errors.Join(os.MkdirAll(pages, 0o755), doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "snap", Manual: "snap manual"}, pages))
}
