package stress

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

// privateCut is a site after a power cut. The disk holds both stores. The working
// directory is as the cut found it, which is the worst for a file that has been replaced.
type privateCut struct {
	when     string
	disk     files
	work     files
	finished bool
}

// privateCuts returns each different state in which a cut before any step of op, or after the last, could leave a site.
// omit picks the syncs for the model to ignore, and may be nil.
func privateCuts(t *testing.T, at site, whole files, op privateOperation, omit func(disk.Op, string) bool) (cuts []privateCut) {
	model := &diskModel{root: at.path("disk"), inodes: map[uint64]*inode{}}
	defer model.close()
	seen := map[string]bool{}
	record := func(when string, finished bool) {
		work, err := readFiles(os.DirFS(at.path("work")))
		if errors.Is(err, fs.ErrNotExist) {
			return // Another goroutine is replacing a file, and its own step will be recorded.
		}
		for _, name := range slices.Sorted(maps.Keys(writebacks)) {
			image, imageErr := model.image(writebacks[name])
			if err := errors.Join(err, imageErr); err != nil {
				t.Errorf("%s: %v", when, err)
				return
			}
			maps.DeleteFunc(image, func(path string, _ []byte) bool { return isNeverRead(path) })
			key := fmt.Sprint(image.digest(), work.digest(), finished)
			if !seen[key] {
				seen[key] = true
				cuts = append(cuts, privateCut{when: when + ", keeping " + name, disk: image, work: work, finished: finished})
			}
		}
	}

	var mu sync.Mutex
	acting := false
	faults := new(testenv.Faults)
	faults.Set(func(kind disk.Op, path string) error {
		mu.Lock()
		defer mu.Unlock()
		if acting {
			record(fmt.Sprintf("before %s of %s", kind, path), false)
		}
		if !strings.HasPrefix(path, model.root) || acting && omit != nil && omit(kind, path) {
			return nil
		}
		if err := model.apply(kind, path); err != nil {
			t.Errorf("modelling %s of %s: %v", kind, path, err)
		}
		return nil
	})
	s := at.startProject(t, faults, whole, op)
	defer s.dir.Close()
	acting = true
	assert.NoError(t, op.act(s))
	faults.Clear()
	record("at the end", true)
	return cuts
}

// isNeverRead reports whether a file can be left out of an image, which spares many near copies.
func isNeverRead(path string) bool {
	return strings.Contains(path, "/tmp/") || strings.HasSuffix(path, "/reserve") || strings.HasSuffix(path, disk.TempSuffix)
}

// restore puts the site as the cut left it. It is done in place, since the stores know each other and the directory by path.
func (c privateCut) restore(t *testing.T, at site) {
	assert.NoError(t, os.RemoveAll(at.path("disk")))
	assert.NoError(t, os.MkdirAll(at.path("disk/home"), 0o700))
	assert.NoError(t, c.disk.write(at.path("disk")))
	for _, e := range assert.Must(os.ReadDir(at.path("work")))(t) {
		if e.Name() != ".snap" {
			assert.NoError(t, os.RemoveAll(filepath.Join(at.path("work"), e.Name())))
		}
	}
	assert.NoError(t, c.work.write(at.path("work")))
}

func TestAPowerCutLosesNoPrivateFile(t *testing.T) {
	whole := project.with(newGitFolder(t))
	for name, op := range privateOperations {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			at := newPrivateSite(t)
			cuts := privateCuts(t, at, whole, op, nil)
			stride := scale(1+len(cuts)/12, 1)
			for i, c := range cuts {
				if i%stride != 0 && !c.finished {
					continue
				}
				c.restore(t, at)
				if err := at.recoverProject(t, op, c.finished, whole); err != nil {
					t.Errorf("cut %s: %v", c.when, err)
				}
			}
			t.Logf("%d images", len(cuts))
		})
	}
}

func TestAPowerCutShowsAMissingSyncOfACheckpoint(t *testing.T) {
	for pattern, kind := range map[string]disk.Op{"tmp/*.pack": disk.OpSync, "packs": disk.OpSyncDir, "actions*": disk.OpSync} {
		t.Run(pattern, func(t *testing.T) {
			at := newPrivateSite(t)
			op := privateOperations["begin"]
			cuts := privateCuts(t, at, project, op, func(other disk.Op, path string) bool {
				matched, _ := filepath.Match(at.path("disk/home/private/*/"+pattern), path) // A bad pattern omits nothing, which fails the test.
				return other == kind && matched
			})
			for _, c := range slices.Backward(cuts) {
				c.restore(t, at)
				if at.recoverProject(t, op, c.finished, project) != nil {
					return
				}
			}
			t.Errorf("none of %d images shows a loss", len(cuts))
		})
	}
}
