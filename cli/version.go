package cli

import (
	"cmp"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
)

// version is set by the Makefile.
var version string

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

func versionText() string {
	v := version
	if v == "" {
		if info, ok := debug.ReadBuildInfo(); ok {
			v = strings.Trim(info.Main.Version, "()")
		}
	}
	return cmp.Or(v, "devel")
}

func printVersion(a *app) error {
	v := versionText()
	if a.ui.json {
		return a.ui.emit(struct {
			Version  string `json:"version"`
			Go       string `json:"go"`
			Platform string `json:"platform"`
		}{
			Version:  v,
			Go:       runtime.Version(),
			Platform: runtime.GOOS + "/" + runtime.GOARCH,
		})
	}
	a.out.Printf("snap version %s\n", v)
	return nil
}
