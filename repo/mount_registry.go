package repo

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/stage"
)

// MountState says whether a mount is being served.
type MountState string

// The states of a mount.
const (
	MountMounted MountState = "mounted"
	MountStopped MountState = "stopped" // its server died, and all that was staged is still there
	MountParked  MountState = "parked"  // it was unmounted, and what no snapshot holds is still staged
)

// MountInfo describes a mount that the home folder knows.
type MountInfo struct {
	Dir, Store string
	Rev        string // the label that it is on, or else its revision
	Detached   bool   // it is on no label
	ReadOnly   bool
	State      MountState
	PID        int // of the server, while it is MountMounted
}

// mountRecord leads from a mount point to its store. A mount holds no .snap, so this is the only way.
type mountRecord struct {
	Dir, Store, Rev  rawString
	ReadOnly, Parked bool
	Private          bool `json:",omitempty"`
	PID              int
	Pinned           ID `json:",omitzero"` // the commit that Rev was, if it was mounted on no label
}

func mountRecordPath(home, dir string) string {
	return filepath.Join(home, "mounts", filepath.Base(homePointerPath(home, dir))+".json")
}

// mountWorkspace is the same for each mount at one path, so the next one finds what was left staged.
func mountWorkspace(dir string) string {
	return "mount-" + filepath.Base(homePointerPath("", dir))[:16]
}

func readMountRecord(path string) *mountRecord {
	var r mountRecord
	if data, err := os.ReadFile(path); err != nil || json.Unmarshal(data, &r) != nil {
		return nil
	}
	return &r
}

func (r *mountRecord) write(home string) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return disk.WriteFile(mountRecordPath(home, string(r.Dir)), data)
}

func (r *mountRecord) file(name string) string {
	return filepath.Join(string(r.Store), "workspaces", mountWorkspace(string(r.Dir)), name)
}

func (r *mountRecord) state() MountState {
	if r.Parked {
		return MountParked
	}
	// Shared holds do not exclude each other, so two that ask at once do not take one another for the server.
	lock, err := disk.TryShared(r.file("server.lock"))
	lock.Release()
	if errors.Is(err, disk.ErrBusy) {
		return MountMounted
	}
	return MountStopped
}

// position is where the mount now is, which a switch inside it may have changed.
func (r *mountRecord) position() position {
	s := &Store{path: string(r.Store), options: Options{}.withDefaults()}
	state, found, err := s.newDir(string(r.Dir), mountWorkspace(string(r.Dir))).read()
	if err != nil || !found { // Mounting it again says what is wrong.
		return position{Label: r.Rev}
	}
	return state.position
}

// rev names the revision to mount in order to go on from at.
func (r *mountRecord) rev(at position) string {
	switch {
	case at.Label != "":
		return string(at.Label)
	case at.Base.IsZero() || at.Base.Commit == r.Pinned:
		return string(r.Rev)
	}
	return at.Base.Short()
}

// client reaches the server of the mount, which is on label.
func (r *mountRecord) client(label rawString) (c stage.Client, err error) {
	if r.state() != MountMounted {
		rev := string(label)
		if label == "" {
			rev = "--detach " + r.rev(r.position())
		}
		return c, refuse(ErrNotWorkspace, "the server of the mount at %s has stopped", r.Dir).
			try("nothing is lost: from another folder, `snap --store %s mount %s %s` goes on from where it was, and `snap unmount %[3]s` saves its changes", r.Store, rev, r.Dir)
	}
	c.Root = string(r.Dir)
	data, err := os.ReadFile(r.file("endpoint"))
	if err == nil {
		err = json.Unmarshal(data, &c.Endpoint)
	}
	return c, err
}

func mountRecords(home string) (records []*mountRecord, err error) {
	entries, err := os.ReadDir(filepath.Join(home, "mounts"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, e := range entries {
		if !strings.HasSuffix(e.Name(), ".json") {
			continue
		}
		if r := readMountRecord(filepath.Join(home, "mounts", e.Name())); r != nil {
			records = append(records, r)
		}
	}
	return records, err
}

// Mounts lists the mounts that o.Home knows, sorted by directory.
func Mounts(o Options) (mounts []MountInfo, err error) {
	records, err := mountRecords(o.Home)
	for _, r := range records {
		at := r.position()
		m := MountInfo{Dir: string(r.Dir), Store: string(r.Store), Rev: r.rev(at), Detached: at.Label == "", ReadOnly: r.ReadOnly, State: r.state()}
		if m.State == MountMounted {
			m.PID = r.PID
		}
		mounts = append(mounts, m)
	}
	slices.SortFunc(mounts, func(a, b MountInfo) int { return strings.Compare(a.Dir, b.Dir) })
	return mounts, err
}

// mountPoint is realPath for a directory that may be a dead mount, which cannot be looked at.
func mountPoint(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	if resolved, err := realPath(path); err == nil {
		return resolved, nil
	}
	parent, err := realPath(filepath.Dir(path))
	return filepath.Join(parent, filepath.Base(path)), err
}

// lockMountPoint orders the starting and ending of mounts at dir. A few locks serve every path.
func lockMountPoint(ctx context.Context, home, dir string) (*disk.Lock, error) {
	if err := makeHomeFolder(home, "mounts"); err != nil {
		return nil, err
	}
	path := filepath.Join(home, "mounts", "locks", filepath.Base(homePointerPath(home, dir))[:2])
	return disk.WaitExclusive(ctx, path, "another mount to start or end")
}
