package layout

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/nextstep"
)

const (
	firstFormat = 1 // A new store has it.
	quickFormat = 2 // It adds packs in a quicker codec.
	// guardedFormat keeps out a snap that would not heed a purge, or would take a lazy clone for damaged.
	guardedFormat = 3
	newestFormat  = guardedFormat
	formatLine    = "snap store %d\n"
)

// Create makes the folder a store with the given mode, if it is missing or empty. Any other folder is left alone.
func (s Store) Create(mode fs.FileMode, warn func(string)) error {
	if err := s.Disk.MkdirAll(s.Path); err != nil {
		return err
	}
	entries, err := os.ReadDir(s.Path)
	if err != nil {
		return err
	}
	for _, e := range entries {
		if !strings.HasSuffix(e.Name(), disk.TempSuffix) && e.Name() != "lost+found" {
			return nil
		}
	}
	if err := s.setMode(mode, warn); err != nil {
		return err
	}
	if err := s.WriteFormat(); err != nil {
		return err
	}
	s.FillReserve()
	return nil
}

// setMode gives the empty folder of a new store the mode that decides who can reach all that it will hold.
func (s Store) setMode(mode fs.FileMode, warn func(string)) error {
	info, err := os.Stat(s.Path)
	if err != nil || disk.HasMode(info, mode) {
		return err
	}
	taken := fault.New(fault.ErrInvalid, "%s is not your own folder, so other users could read a store in it", s.Path).
		Advise("name a new folder inside it")
	if info.Mode()&fs.ModeSticky != 0 {
		return taken
	}
	err = os.Chmod(s.Path, mode)
	stat, ok := info.Sys().(*syscall.Stat_t)
	if err != nil && ok && int(stat.Uid) != os.Geteuid() {
		return taken
	}
	info, err = os.Stat(s.Path)
	if err == nil && info.Mode().Perm()&^mode.Perm() != 0 {
		warn(fmt.Sprintf("the filesystem of %s keeps no modes, so other users may be able to read the store", s.Path))
	}
	return err
}

// WriteFormat marks the folder as a store.
func (s Store) WriteFormat() error { return s.writeFormat(firstFormat) }

// AllowQuickPacks raises the store's format, so that no snap that cannot read such packs takes them for damaged.
func (s Store) AllowQuickPacks() error { return s.raiseFormat(quickFormat) }

// Upgrade raises the store's format to the newest.
func (s Store) Upgrade() error { return s.raiseFormat(newestFormat) }

func (s Store) raiseFormat(version int) error {
	if s.version() >= version {
		return nil
	}
	return s.writeFormat(version)
}

// version is 0 if the file cannot be read, or names no format.
func (s Store) version() (version int) {
	text, _ := os.ReadFile(s.Format())
	_, _ = fmt.Sscanf(string(text), formatLine, &version)
	return version
}

func (s Store) writeFormat(version int) error {
	return s.Disk.WriteFile(s.Format(), fmt.Appendf(nil, formatLine, version))
}

// CheckFormat fails unless the folder is a store that this version can read.
func (s Store) CheckFormat() error {
	text, err := os.ReadFile(s.Format())
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return fault.New(fault.ErrNotFound, "%s is not a snap store", s.Path).Try(nextstep.InitStore)
	case errors.Is(err, fs.ErrPermission):
		return fault.New(err, "cannot read the store: %v", err).Try(nextstep.CheckStorePermissions)
	case err != nil:
		return err
	}
	var version int
	_, err = fmt.Sscanf(string(text), formatLine, &version)
	if err != nil || version < firstFormat {
		line := strings.TrimSpace(fmt.Sprintf(formatLine, firstFormat))
		return fault.New(fault.ErrFormat, "%s does not name a store format", s.Format()).
			Advise("if this is a snap store, that file should hold the line %q", line)
	}
	if version > newestFormat {
		return fault.New(fault.ErrFormat, "the store %s has format %d, and this snap reads only up to format %d", s.Path, version, newestFormat).
			Advise("upgrade snap; the store has not been touched")
	}
	return nil
}

// IsNewer reports whether the folder is a store of a format that only a later version can read.
func (s Store) IsNewer() bool { return s.version() > newestFormat }

// IsMissing reports whether there is no store at the path at all.
func (s Store) IsMissing() bool { return errors.Is(s.CheckFormat(), fault.ErrNotFound) }

// reserveSize is the room that a store holds back. Nothing is dead until its log
// entry has expired, and rewriting a log takes room, so gc spends this on a full disk.
// So does mounting again a mount that has filled it.
const reserveSize = 64 << 10

// FillReserve fills the reserve if there is room. Its bytes mean nothing, so it is not synced.
func (s Store) FillReserve() {
	if info, err := os.Stat(s.Reserve()); err == nil && info.Size() == reserveSize {
		return
	}
	if disk.Touch(s.Reserve()) != nil {
		return
	}
	f, err := os.OpenFile(s.Reserve(), os.O_WRONLY|os.O_TRUNC, 0)
	if err != nil {
		return
	}
	defer f.Close()
	filler := make([]byte, reserveSize)
	_, _ = rand.Read(filler)         // Zeros would take no room on a filesystem that compresses.
	_ = s.Disk.WriteAt(f, filler, 0) // The next gc tries again.
}

// SpendReserve gives up the reserve, to go on when the disk is full.
func (s Store) SpendReserve() error { return s.Disk.Remove(s.Reserve()) }
