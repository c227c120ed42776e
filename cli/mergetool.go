package cli

import (
	"cmp"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/gitcli"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/repo"
)

type mergeToolCommand struct {
	*app
	tool string
}

func (c *mergeToolCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mergetool [PATH...]",
		Short: "Settle conflicts in a merge tool",
		Long: `It runs the tool for each conflict in which both sides have a file. The tool is
--tool, or the setting merge.tool, or merge.tool in your own git settings. That is
a name, such as vimdiff, meld, kdiff3 or vscode, or a shell command that reads
$BASE, $LOCAL and $REMOTE and writes $MERGED. If conflicts remain it exits 4.`,
		Example: `snap mergetool
snap mergetool --tool meld src/app.js`,
		RunE: c.run,
	}
	cmd.Flags().StringVarP(&c.tool, "tool", "t", "", "run `TOOL`")
	addGitFlag(cmd, "no-prompt", "y")
	return cmd
}

var mergeTools = map[string]string{
	"vimdiff":  `vim -f -d -c '4wincmd w | wincmd J' "$LOCAL" "$BASE" "$REMOTE" "$MERGED"`,
	"nvimdiff": `nvim -d -c '4wincmd w | wincmd J' "$LOCAL" "$BASE" "$REMOTE" "$MERGED"`,
	"meld":     `meld --output="$MERGED" "$LOCAL" "$BASE" "$REMOTE"`,
	"kdiff3":   `kdiff3 --auto -o "$MERGED" "$BASE" "$LOCAL" "$REMOTE"`,
	"opendiff": `opendiff "$LOCAL" "$REMOTE" -ancestor "$BASE" -merge "$MERGED" | cat`,
	"p4merge":  `p4merge "$BASE" "$REMOTE" "$LOCAL" "$MERGED"`,
	"vscode":   `code --wait --merge "$REMOTE" "$LOCAL" "$BASE" "$MERGED"`,
}

// command reads no setting of the checkout's own git folder, which a sandboxed run can write.
func (c *mergeToolCommand) command() (string, error) {
	settings, err := c.repo.settings()
	if err != nil {
		return "", err
	}
	gits, _ := gitcli.NoRepo().Settings(c.ctx) // Without git, none of its settings count.
	gitsTool, _ := gits.Get("merge.tool")
	tool := cmp.Or(c.tool, settings.MergeTool, gitsTool)
	if strings.Contains(tool, "MERGED") {
		return tool, nil
	}
	own, _ := gits.Get("mergetool." + tool + ".cmd")
	if command := cmp.Or(own, mergeTools[strings.ToLower(tool)]); command != "" {
		return command, nil
	}
	problem := fail("snap does not know the merge tool %q", tool)
	if tool == "" {
		problem = fail("no merge tool is set")
	}
	return "", problem.Advise("`snap config --global merge.tool TOOL` takes %s, or a command that writes $MERGED", strings.Join(slices.Sorted(maps.Keys(mergeTools)), ", "))
}

func (c *mergeToolCommand) run(_ *cobra.Command, args []string) error {
	d, spec, err := c.paths.dirAndSpec(args)
	if err != nil {
		return err
	}
	remaining := func() ([]repo.Conflict, repo.Opener, error) {
		conflicts, open, err := d.Conflicts(c.ctx)
		return slices.DeleteFunc(conflicts, func(conflict repo.Conflict) bool { return !spec.Match(conflict.Path) }), open, err
	}
	conflicts, open, err := remaining()
	if err != nil {
		return err
	}
	for _, conflict := range conflicts {
		if conflict.Key || conflict.Kind != repo.ConflictText && conflict.Kind != repo.ConflictBinary {
			continue
		}
		if err := c.runTool(conflict, open); err != nil {
			return err
		}
	}

	left, _, err := remaining()
	switch {
	case err != nil:
		return err
	case len(left) > 0:
		return merge.NewConflictError(left, "conflicts remain in "+merge.NameConflicts(left), nextstep.Do(nextstep.ListConflicts))
	case c.ui.json:
		return c.ui.emit(struct {
			Settled []wire.ConflictName `json:"settled"`
		}{wire.List(conflicts, wire.ConflictNameOf)})
	}
	c.ui.confirm("No conflict is left")
	return nil
}

func (c *mergeToolCommand) runTool(conflict repo.Conflict, open repo.Opener) error {
	command, err := c.command()
	if err != nil {
		return err
	}
	folder, err := os.MkdirTemp("", "snap-merge-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder) //nolint:errcheck // It holds only copies.
	root := c.repo.dir.Root()
	tool := exec.CommandContext(c.ctx, "/bin/sh", "-c", command)
	tool.Dir = root
	tool.Env = append(slices.Clone(c.env.Environ), "MERGED="+filepath.Join(root, conflict.Path))
	tool.Stdin, tool.Stdout, tool.Stderr = c.env.Stdin, c.env.Stdout, c.env.Stderr
	for name, version := range map[string]*repo.Entry{"BASE": conflict.Base, "LOCAL": conflict.Ours, "REMOTE": conflict.Theirs} {
		file := filepath.Join(folder, name+filepath.Ext(conflict.Path))
		if err := writeVersion(file, conflict.Path, version, open); err != nil {
			return err
		}
		tool.Env = append(tool.Env, name+"="+file)
	}

	c.ui.confirm("Merging %s", c.paths.shown(conflict.Path))
	_ = c.out.Flush() // Only to keep the order.
	if err := tool.Run(); err != nil {
		return fault.New(exitConflicts, "the merge tool failed on %s: %v", c.paths.shown(conflict.Path), err).Advise("`snap status` lists the conflicts that remain")
	}
	return nil
}

// writeVersion writes an empty file for a version that does not exist.
func writeVersion(file, path string, version *repo.Entry, open repo.Opener) error {
	return writeWhole(file, 0o600, func(w io.Writer) error {
		if version == nil || version.Type != repo.EntryFile && version.Type != repo.EntrySymlink {
			return nil
		}
		content, err := open(path, *version, true)
		if err != nil {
			return err
		}
		defer content.Close()
		_, err = io.Copy(w, content)
		return err
	})
}
