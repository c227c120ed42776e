// Snap is version control for what programs do to files.
package main

import (
	"os"

	"github.com/snap/snap/cli"
)

func main() { os.Exit(cli.Main()) }
