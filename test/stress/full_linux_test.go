package stress

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

func TestGCFreesADiskThatIsReallyFull(t *testing.T) {
	const capacity = 8 << 20
	if !testenv.MayMount(t) {
		return
	}
	at := newSite(t)
	assert.NoError(t, syscall.Mount("tmpfs", at.path("disk"), "tmpfs", 0, "size=8m"))
	t.Cleanup(func() { assert.NoError(t, syscall.Unmount(at.path("disk"), syscall.MNT_DETACH)) })
	temporaries := func() int { return len(assert.Must(filepath.Glob(filepath.Join(at.store(), "tmp", "*")))(t)) }

	v := newWorkerSeries(t, at, "commit")
	s := at.open(t, v.acked)
	defer s.dir.Close()
	assert.NoError(t, s.addGarbage(files{"junk": testenv.Noise("junk", 2<<20)}))
	s.write(files{"large": testenv.Noise("large", 1<<20)})
	for range 5 {
		if d := v.run(t, 1, 0); d.point != "pack-synced" || temporaries() != 1 {
			t.Fatalf("%+v left %d temporary files, want only its own", d, temporaries())
		}
	}
	s.commit(nil)
	if n := temporaries(); n != 0 {
		t.Fatalf("%d temporary files were not swept", n)
	}

	if err := os.WriteFile(at.path("disk/filler"), make([]byte, capacity), 0o666); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("filling the disk: %v", err)
	}
	before := s.names()
	s.write(files{"more": testenv.Noise("more", 512<<10)})
	_, err := s.dir.Commit(ctx, repo.CommitOptions{})
	assert.NoError(t, s.checkFailure(err, syscall.ENOSPC, before))
	assert.NoError(t, s.acked.audit(at.store()))

	collected, err := s.store.GC(ctx, keepNothing)
	assert.NoError(t, err)
	if collected.Before-collected.After < 1<<20 {
		t.Fatalf("gc freed too little: %+v", collected)
	}
	s.commit(nil)
	assert.NoError(t, s.acked.audit(at.store()))
}

// Both stores are on the disk, as they are by default.
func TestCheckpointsLeaveRoomForCommitsOnADiskThatIsReallyFull(t *testing.T) {
	if !testenv.MayMount(t) {
		return
	}
	at := newPrivateSite(t)
	assert.NoError(t, syscall.Mount("tmpfs", at.path("disk"), "tmpfs", 0, "size=8m"))
	t.Cleanup(func() { assert.NoError(t, syscall.Unmount(at.path("disk"), syscall.MNT_DETACH)) })
	assert.NoError(t, os.Mkdir(at.path("disk/home"), 0o700))
	s := at.observe(t)
	s.set("private.max-size", "1GiB")

	for n := range 12 {
		name := fmt.Sprint("run", n)
		r := s.run(name, files{"source": testenv.Noise(name, 100<<10), "new": testenv.Noise(name+" private", 1<<20)})
		assert.Equal(t, name+" commits and has checkpoints", r.Changed && r.Checkpointed, true)
	}

	if err := os.WriteFile(at.path("disk/filler"), make([]byte, 8<<20), 0o666); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("filling the disk: %v", err)
	}
	collected := assert.Must(s.store.GC(ctx, keepNothing))(t)
	if collected.PrivateBefore-collected.PrivateAfter < 1<<20 {
		t.Fatalf("gc freed too little: %+v, and warned %q", collected, s.heard())
	}
	s.remove("new")
	s.requireWorkingUndo()
}
