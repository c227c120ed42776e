package cli

import (
	"strings"

	"github.com/spf13/cobra"
)

type completionCommand struct {
	*app
}

func (c *completionCommand) build() *cobra.Command {
	return &cobra.Command{
		Use:   "completion bash|zsh|fish",
		Short: "Print a script that completes commands, labels, runs and paths",
		Example: `source <(snap completion bash)   # in ~/.bashrc
source <(snap completion zsh)    # in ~/.zshrc
snap completion fish | source    # in config.fish`,
		Args: takes(1, 1), ValidArgs: []string{"bash", "zsh", "fish"},
		RunE: c.run,
	}
}

func (c *completionCommand) run(cmd *cobra.Command, args []string) (err error) {
	var script strings.Builder
	root := cmd.Root()
	switch args[0] {
	case "bash":
		err = root.GenBashCompletionV2(&script, true)
	case "zsh":
		err = root.GenZshCompletion(&script)
	case "fish":
		err = root.GenFishCompletion(&script, true)
	default:
		return misuse(cmd, "unknown shell %q", args[0])
	}
	if err != nil {
		return err
	}
	if c.ui.json {
		return c.ui.emit(struct {
			Script string `json:"script"`
		}{script.String()})
	}
	c.out.Printf("%s", script.String())
	return nil
}
