package repo

import (
	"crypto/rand"
	"os"
	"path/filepath"

	"github.com/snap/snap/internal/disk"
)

// reserveSize is the room that a store holds back. Nothing is dead until its log
// entry has expired, and rewriting a log takes room, so gc spends this on a full disk.
// So does mounting again a mount that has filled it.
const reserveSize = 64 << 10

func reservePath(store string) string { return filepath.Join(store, "reserve") }

// reserve fills the reserve if there is room. Its bytes mean nothing, so it is not synced.
func reserve(store string) {
	if info, err := os.Stat(reservePath(store)); err == nil && info.Size() == reserveSize {
		return
	}
	if disk.Touch(reservePath(store)) != nil {
		return
	}
	f, err := os.OpenFile(reservePath(store), os.O_WRONLY|os.O_TRUNC, 0)
	if err != nil {
		return
	}
	defer f.Close()
	filler := make([]byte, reserveSize)
	_, _ = rand.Read(filler)       // Zeros would take no room on a filesystem that compresses.
	_ = disk.WriteAt(f, filler, 0) // The next gc tries again.
}
