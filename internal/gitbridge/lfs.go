package gitbridge

import (
	"path/filepath"
	"regexp"
	"slices"
	"sync"
)

// maxPointerSize is the most that a git-lfs pointer may hold.
const maxPointerSize = 1024

var pointerPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^version https://git-lfs\.github\.com/spec/v1\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\n`)
})

// noteLargeFile remembers the object that a blob stands for, if that is a git-lfs pointer.
func (ex *Exporter) noteLargeFile(blob []byte) {
	if len(blob) > maxPointerSize || ex.Staging.Checkout == nil {
		return
	}
	if match := pointerPattern().FindSubmatch(blob); match != nil {
		ex.largeIDs = append(ex.largeIDs, string(match[1]))
	}
}

// SendLargeFiles has git-lfs upload to the URL remote what the new pointers stand for, as its hook does in a push.
// With no URL they go to Dest. It passes over what the checkout has never downloaded.
func (ex *Exporter) SendLargeFiles(remote string) error {
	if len(ex.largeIDs) == 0 {
		return nil
	}
	from := ex.Staging.Checkout.repo
	if remote == "" {
		if from.commonDir == ex.Dest.commonDir {
			return nil
		}
		remote = "file://" + ex.Dest.commonDir
	}
	held := slices.DeleteFunc(ex.largeIDs, func(id string) bool {
		return !exists(filepath.Join(from.commonDir, "lfs", "objects", id[:2], id[2:4], id))
	})
	ex.largeIDs = nil
	const atOnce = 500 // They must fit on a command line.
	for some := range slices.Chunk(held, atOnce) {
		if _, err := from.run("", append([]string{"lfs", "push", "--object-id", remote}, some...)...); err != nil {
			return unreachable(err, "send large files to", remote)
		}
	}
	return nil
}
