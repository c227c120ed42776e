// Package early answers `snap version` before the large libraries are initialised, which is half of the time that snap takes to start.
//
// Go initialises a package as soon as all that it imports are ready, and this one imports almost nothing.
package early

import (
	"os"
	"strings"

	"github.com/snap/snap/internal/version"
)

func init() {
	if len(os.Args) != 2 || os.Args[1] != "version" && os.Args[1] != "--version" || strings.HasSuffix(os.Args[0], "git-remote-snap") {
		return
	}
	if _, err := os.Stdout.WriteString(version.Line()); err == nil { // Otherwise the command itself reports the failure.
		os.Exit(0)
	}
}
