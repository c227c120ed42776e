package stage

import (
	"os"

	"golang.org/x/sys/unix"
)

// An abstract socket has no path to be too long, and goes with its process.
const socketPrefix = "@snap-"

func flushPages(root string) error {
	f, err := os.Open(root)
	if err != nil {
		return err
	}
	defer f.Close()
	return unix.Syncfs(int(f.Fd()))
}
