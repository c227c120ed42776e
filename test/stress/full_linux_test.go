package stress

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/testenv"
)

func TestGCFreesADiskThatIsReallyFull(t *testing.T) {
	const capacity = 8 << 20
	if !testenv.MayMount(t) {
		return
	}
	p := newPlace(t)
	check(t, syscall.Mount("tmpfs", p.path("disk"), "tmpfs", 0, "size=8m"))
	t.Cleanup(func() { check(t, syscall.Unmount(p.path("disk"), syscall.MNT_DETACH)) })
	temporaries := func() int { return len(must(filepath.Glob(filepath.Join(p.store(), "tmp", "*")))) }

	v := newVictim(t, p, "commit")
	s := p.open(v.acked)
	defer s.dir.Close()
	check(t, s.litter(files{"junk": noise("junk", 2<<20)}))
	s.write(files{"large": noise("large", 1<<20)})
	for range 5 {
		if d := v.run(t, 1, 0); d.point != "pack-synced" || temporaries() != 1 {
			t.Fatalf("%+v left %d temporary files, want only its own", d, temporaries())
		}
	}
	s.commit(nil)
	if n := temporaries(); n != 0 {
		t.Fatalf("%d temporary files were not swept", n)
	}

	if err := os.WriteFile(p.path("disk/filler"), make([]byte, capacity), 0o666); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("filling the disk: %v", err)
	}
	before := s.names()
	s.write(files{"more": noise("more", 512<<10)})
	_, err := s.dir.Commit(ctx, repo.CommitOptions{})
	check(t, s.judge(err, syscall.ENOSPC, before), s.acked.audit(p.store()))

	collected, err := s.store.GC(ctx, keepNothing)
	check(t, err)
	if collected.Before-collected.After < 1<<20 {
		t.Fatalf("gc freed too little: %+v", collected)
	}
	s.commit(nil)
	check(t, s.acked.audit(p.store()))
}
