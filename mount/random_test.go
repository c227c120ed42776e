//go:build linux

package mount_test

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"hash/crc32"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
)

var seeds = flag.Uint64("seeds", 4, "how many random sequences to run")

// side is one of the two directories that get the same operations.
type side struct {
	root string
	open [3]*os.File // a nil one fails every call alike
}

func (s *side) path(name string) string { return filepath.Join(s.root, name) }

func (s *side) closeAll() {
	for i, f := range s.open {
		_ = f.Close()
		s.open[i] = nil
	}
}

func describeFile(f *os.File) string {
	var st unix.Stat_t
	if unix.Fstat(int(f.Fd()), &st) != nil {
		return "closed"
	}
	data := make([]byte, st.Size+1)
	n, _ := f.ReadAt(data, 0)
	return fmt.Sprintf("mode %o, %d links, %d bytes, %d read, sum %x", st.Mode, st.Nlink, st.Size, n, crc32.ChecksumIEEE(data[:n]))
}

// describe gives all that the two sides must agree on, and the paths of each type.
func (s *side) describe(t assert.T) (text string, names map[fs.FileMode][]string) {
	var b strings.Builder
	firstName := map[uint64]string{}
	names = map[fs.FileMode][]string{}
	err := fs.WalkDir(os.DirFS(s.root), ".", func(name string, e fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		if name == ".snap" {
			return fs.SkipDir
		}
		st := stat(t, s.root, name)
		firstName[st.Ino] = cmp.Or(firstName[st.Ino], name)
		if e.Name() != ".gitignore" {
			names[e.Type()] = append(names[e.Type()], name)
		}
		fmt.Fprintf(&b, "%s (%s) %v %o ", name, firstName[st.Ino], e.Type(), st.Mode)
		if e.Type().IsRegular() {
			f := assert.Must(os.Open(s.path(name)))(t)
			defer f.Close()
			b.WriteString(describeFile(f))
		} else if !e.IsDir() {
			fmt.Fprint(&b, assert.Must(os.Readlink(s.path(name)))(t), st.Size)
		}
		return b.WriteByte('\n')
	})
	for i, f := range s.open {
		fmt.Fprintln(&b, "descriptor", i, describeFile(f))
	}
	return b.String(), assert.Must(names, err)(t)
}

func (s *side) with(name string, flags int, use func(*os.File) error) error {
	f, err := os.OpenFile(s.path(name), flags, 0o644)
	if err != nil {
		return err
	}
	if err := use(f); err != nil {
		_ = f.Close() // The first failure is the outcome.
		return err
	}
	return f.Close()
}

// randomOperation mostly picks paths that exist, and sizes on either side of a block and a chunk.
func randomOperation(r *rand.Rand, existing map[fs.FileMode][]string) (string, func(*side) error) {
	letter := func() string { return string(rune('a' + r.IntN(6))) }
	old := func(types ...fs.FileMode) string {
		names := existing[types[r.IntN(len(types))]]
		if len(names) == 0 {
			return letter()
		}
		return names[r.IntN(len(names))]
	}
	const file, dir, link = fs.FileMode(0), fs.ModeDir, fs.ModeSymlink
	size := func() int64 {
		return max(0, [...]int64{0, 100, 4096, 64 << 10, 128 << 10, r.Int64N(400 << 10)}[r.IntN(6)]+r.Int64N(3)-1)
	}
	from := old(file, file, file, file, file, file, dir, link)
	victim := old(file, dir, link)
	to := [...]string{letter(), old(file, dir, link), filepath.Join(old(dir), letter()), filepath.Join(old(dir), letter())}[r.IntN(4)]
	slot, off, data := r.IntN(3), size(), make([]byte, size())
	_, _ = rand.NewChaCha8([32]byte{byte(r.Uint32()), byte(r.Uint32())}).Read(data) // It never fails.
	mode := 0o700 | os.FileMode(r.Uint32())&0o055
	target := letter()
	put := func(f *os.File) error { return assert.ErrOf(f.Write(data)) }
	putAt := func(f *os.File) error { return assert.ErrOf(f.WriteAt(data, off)) }
	held := func(s *side) *os.File {
		if s.open[slot] == nil {
			s.open[slot], _ = os.OpenFile(s.path(from), os.O_RDWR, 0)
		}
		return s.open[slot]
	}
	rename := func(flags uint) func(*side) error {
		return func(s *side) error {
			return unix.Renameat2(unix.AT_FDCWD, s.path(victim), unix.AT_FDCWD, s.path(to), flags)
		}
	}
	allocate := func(how uint32) func(*side) error {
		return func(s *side) error {
			return s.with(from, os.O_RDWR, func(f *os.File) error { return unix.Fallocate(int(f.Fd()), how, off, int64(len(data))) })
		}
	}
	operations := []struct {
		name string
		run  func(*side) error
	}{
		{"create", func(s *side) error { return s.with(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, put) }},
		{"overwrite", func(s *side) error { return s.with(to, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, put) }},
		{"create if missing", func(s *side) error { return s.with(to, os.O_WRONLY|os.O_CREATE, putAt) }},
		{"append", func(s *side) error { return s.with(from, os.O_WRONLY|os.O_APPEND, put) }},
		{"write at", func(s *side) error { return s.with(from, os.O_WRONLY, putAt) }},
		{"truncate", func(s *side) error { return os.Truncate(s.path(from), off) }},
		{"allocate", allocate(0)},
		{"punch a hole", allocate(unix.FALLOC_FL_PUNCH_HOLE | unix.FALLOC_FL_KEEP_SIZE)},
		{"write through a mapping", func(s *side) error {
			return s.with(from, os.O_RDWR, func(f *os.File) error {
				info, err := f.Stat()
				if err != nil {
					return err
				}
				pages, err := unix.Mmap(int(f.Fd()), 0, int(info.Size()), unix.PROT_WRITE, unix.MAP_SHARED)
				if err != nil {
					return err
				}
				copy(pages[int(off)%len(pages):], data)
				return unix.Munmap(pages)
			})
		}},
		{"mkdir", func(s *side) error { return os.Mkdir(s.path(to), mode) }},
		{"mkdir -p", func(s *side) error { return os.MkdirAll(s.path(filepath.Join(to, target)), mode) }},
		{"rmdir", func(s *side) error { return unix.Rmdir(s.path(victim)) }},
		{"unlink", func(s *side) error { return unix.Unlink(s.path(from)) }},
		{"rename", rename(0)},
		{"rename without replacing", rename(unix.RENAME_NOREPLACE)},
		{"exchange", rename(unix.RENAME_EXCHANGE)},
		{"link", func(s *side) error { // It follows symlinks, whose own hard links no snapshot keeps.
			return unix.Linkat(unix.AT_FDCWD, s.path(from), unix.AT_FDCWD, s.path(to), unix.AT_SYMLINK_FOLLOW)
		}},
		{"symlink", func(s *side) error { return os.Symlink(target, s.path(to)) }},
		{"chmod", func(s *side) error { return os.Chmod(s.path(victim), mode) }},
		{"ignore", func(s *side) error {
			rules := s.path(filepath.Join(filepath.Dir(from), ".gitignore"))
			_ = os.Remove(rules)
			return write(rules, target+"\n")
		}},
		{"open and unlink", func(s *side) error {
			_ = s.open[slot].Close()
			s.open[slot] = nil
			held(s)
			return unix.Unlink(s.path(from))
		}},
		{"pwrite", func(s *side) error { return putAt(held(s)) }},
		{"ftruncate", func(s *side) error { return held(s).Truncate(off) }},
		{"fchmod", func(s *side) error { return held(s).Chmod(mode) }},
	}
	op := operations[r.IntN(len(operations))]
	return fmt.Sprintf("%s (from %s or %s, to %s, descriptor %d, offset %d, %d bytes)", op.name, from, victim, to, slot, off, len(data)), op.run
}

func cause(err error) string {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return fmt.Sprint(err)
}

func TestRandomOperationsMatchAPlainDirectory(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { compareRandomly(t, rand.New(rand.NewPCG(seed, 0))) })
	}
}

func compareRandomly(t *testing.T, r *rand.Rand) {
	f, oracle := mounted(t), plainDir(t)
	got, want := &side{root: f.dir}, &side{root: oracle.Root()}
	closeAll := func() { got.closeAll(); want.closeAll() }
	defer closeAll()
	var history []string
	var existing map[fs.FileMode][]string
	const steps = 400
	succeeded := 0
	commit := func() {
		id := assert.Must(oracle.Commit(ctx, repo.CommitOptions{AllowEmpty: true}))(t).To.CA
		assert.Equal(t, "CA id", f.commit().CA, id)
		history = append(history, id.String())
	}
	for step := range steps {
		var what string
		switch n := r.IntN(100); {
		case n < 3:
			what = "commit"
			commit()
		case n < 5:
			what = "status"
			assert.Equal(t, "CA id", assert.Must(f.workspace().Status(ctx, repo.StatusOptions{}))(t).CA, assert.Must(oracle.Status(ctx, repo.StatusOptions{}))(t).CA)
		case n < 8:
			what = "kill and mount again"
			_ = got.open[0].Sync()
			f.kill()
			closeAll()
			f.mount("main")
		case n < 10:
			what = "commit and mount afresh"
			closeAll()
			commit()
			f.unmount()
			f.mount("main")
		case n < 12 && len(history) > 0:
			what = "restore"
			closeAll()
			rev := history[max(0, len(history)-1-r.IntN(3))]
			assert.NoError(t, assert.ErrOf(f.workspace().Restore(ctx, rev, []string{""})))
			assert.NoError(t, assert.ErrOf(oracle.Restore(ctx, rev, []string{""})))
		default:
			var run func(*side) error
			what, run = randomOperation(r, existing)
			err := run(want)
			assert.Equal(t, "outcome", cause(run(got)), cause(err))
			if err == nil {
				succeeded++
			}
		}
		var wanted string
		wanted, existing = want.describe(t)
		if found, _ := got.describe(t); found != wanted || t.Failed() {
			t.Fatalf("after step %d, %s, the mount has\n%s\nand the directory has\n%s", step, what, found, wanted)
		}
	}
	commit()
	if succeeded < steps/3 {
		t.Errorf("only %d operations succeeded, which proves little", succeeded)
	}
}
