package home

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snap/snap/internal/dirstate"
	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/rawjson"
	"github.com/snap/snap/internal/stage"
	"github.com/snap/snap/objects"
)

// MountState says whether a mount is being served. Package repo repeats the values, and describes them.
type MountState string

// The states of a mount.
const (
	Mounted MountState = "mounted"
	Stopped MountState = "stopped"
	Parked  MountState = "parked"
)

// MountRecord leads from a mount point to its store. A mount holds no .snap, so this is the only way.
type MountRecord struct {
	Dir, Store, Rev  rawjson.String
	ReadOnly, Parked bool
	Private          bool `json:",omitempty"`
	PID              int
	Pinned           objects.ID `json:",omitzero"` // The commit that Rev was, if it was mounted on no label.
}

const mountPrefix = "mount-"

// MountWorkspace is the same for each mount at one path, so the next one finds what was left staged.
func MountWorkspace(dir string) string { return mountPrefix + hashOf(dir)[:16] }

// IsMountWorkspace tells a mount's workspace from a directory's.
func IsMountWorkspace(id string) bool { return strings.HasPrefix(id, mountPrefix) }
func (h Folder) mountPath(dir string) string {
	return filepath.Join(h.Path, mountsDir, hashOf(dir)+".json")
}

// Mount returns the record of the mount point dir, or nil if there is no sound one.
func (h Folder) Mount(dir string) *MountRecord { return readMountRecord(h.mountPath(dir)) }

func readMountRecord(path string) *MountRecord {
	var r MountRecord
	data, err := os.ReadFile(path)
	if err != nil || json.Unmarshal(data, &r) != nil {
		return nil
	}
	return &r
}

// RecordMount adds or replaces a mount's record.
func (h Folder) RecordMount(r *MountRecord) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return h.Disk.WriteFile(h.mountPath(string(r.Dir)), data)
}

// RemoveMount deletes the record of the mount point dir.
func (h Folder) RemoveMount(dir string) error { return h.Disk.Remove(h.mountPath(dir)) }

// Mounts lists the records, sorted by directory.
func (h Folder) Mounts() ([]*MountRecord, error) {
	entries, err := entriesIfAny(filepath.Join(h.Path, mountsDir))
	var records []*MountRecord
	for _, e := range entries {
		if !strings.HasSuffix(e.Name(), ".json") {
			continue
		}
		if r := readMountRecord(filepath.Join(h.Path, mountsDir, e.Name())); r != nil {
			records = append(records, r)
		}
	}
	slices.SortFunc(records, func(a, b *MountRecord) int { return cmp.Compare(a.Dir, b.Dir) })
	return records, err
}

// LockMountPoint orders the starting and ending of mounts at dir. A few locks serve every path.
func (h Folder) LockMountPoint(ctx context.Context, dir string) (*disk.Lock, error) {
	if err := h.makeFolder(mountsDir); err != nil {
		return nil, err
	}
	return h.Disk.WaitExclusive(ctx, filepath.Join(h.Path, mountsDir, "locks", hashOf(dir)[:2]), "another mount to start or end")
}

// workspace is for reading only, since it has no disk of the caller's.
func (r *MountRecord) workspace() layout.Workspace {
	return layout.Store{Path: string(r.Store)}.Workspace(MountWorkspace(string(r.Dir)))
}

// State looks whether the mount's server is alive.
func (r *MountRecord) State() MountState {
	if r.Parked {
		return Parked
	}
	// Shared holds do not exclude each other, so two that ask at once do not take one another for the server.
	lock, err := disk.TryShared(r.workspace().ServerLock())
	lock.Release()
	if errors.Is(err, disk.ErrBusy) {
		return Mounted
	}
	return Stopped
}

// Position is where the mount now is, which a switch inside it may have changed.
func (r *MountRecord) Position() dirstate.Position {
	state, found, err := dirstate.LogOf(r.workspace(), nil).Read()
	if err != nil || !found { // Mounting it again says what is wrong.
		return dirstate.Position{Label: r.Rev}
	}
	return state.Position
}

// RevisionAt names the revision to mount in order to go on from a position.
func (r *MountRecord) RevisionAt(at dirstate.Position) string {
	switch {
	case at.Label != "":
		return string(at.Label)
	case at.Base.IsZero() || at.Base.Commit == r.Pinned:
		return string(r.Rev)
	}
	return at.Base.Short()
}

// Connect reaches the server of the mount.
func (r *MountRecord) Connect() (stage.Client, error) {
	if r.State() != Mounted {
		at := r.Position()
		action := nextstep.ResumeMount
		if at.Label == "" {
			action = nextstep.ResumeDetachedMount
		}
		return stage.Client{}, fault.New(fault.ErrNotWorkspace, "the server of the mount at %s has stopped", r.Dir).
			Try(action, string(r.Store), r.RevisionAt(at), string(r.Dir))
	}
	data, err := os.ReadFile(r.workspace().Endpoint())
	if err != nil {
		return stage.Client{}, err
	}
	c := stage.Client{Root: string(r.Dir)}
	err = json.Unmarshal(data, &c.Endpoint)
	return c, err
}
