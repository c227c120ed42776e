// Snap is version control for what programs do to files.
package main

import (
	"os"

	"github.com/snap/snap/cli"
	_ "github.com/snap/snap/cmd/snap/internal/early" // It answers `snap version`.
)

func main() { os.Exit(cli.Main()) }
