// Package version names this build of snap.
package version

import (
	"cmp"
	"runtime/debug"
	"strings"
)

// stamp is set by the Makefile.
var stamp string

// Number is the version: the Makefile's, or else the module's, or else "devel".
func Number() string {
	if stamp != "" {
		return stamp
	}
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return "devel"
	}
	return cmp.Or(strings.Trim(info.Main.Version, "()"), "devel")
}

// Line is what `snap version` prints.
func Line() string { return "snap version " + Number() + "\n" }
