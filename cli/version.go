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

func versionCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Example: "snap version", Args: takes(0, 0),
		RunE: func(*cobra.Command, []string) error { return a.printVersion() },
	}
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

func (a *app) printVersion() error {
	v := versionText()
	if a.json {
		return a.emit(struct {
			Version  string `json:"version"`
			Go       string `json:"go"`
			Platform string `json:"platform"`
		}{v, runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH})
	}
	a.out.printf("snap version %s\n", v)
	return nil
}
