package cli

import (
	"runtime"

	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/version"
)

type versionCommand struct {
	*app
}

func (c *versionCommand) build() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Example: "snap version", Args: takes(0, 0),
		RunE: c.run,
	}
}

func (c *versionCommand) run(*cobra.Command, []string) error {
	return printVersion(c.app)
}

func printVersion(a *app) error {
	if a.ui.json {
		return a.ui.emit(struct {
			Version  string `json:"version"`
			Go       string `json:"go"`
			Platform string `json:"platform"`
		}{
			Version:  version.Number(),
			Go:       runtime.Version(),
			Platform: runtime.GOOS + "/" + runtime.GOARCH,
		})
	}
	a.out.Printf("%s", term.Painted(version.Line()))
	return nil
}
