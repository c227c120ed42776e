package conformance

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/snap/snap/internal/kernel"
	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

func TestCheckpointsAreKeptUpOnThisMachine(t *testing.T) {
	everywhere(t, func(f fixture) {
		root := f.TempDir()
		d, _, err := repo.InitDir(ctx, root, f.location, f.options())
		assert.NoError(f, err)
		defer d.Close()
		s := d.Store()
		secret := filepath.Join(root, ".env")
		testenv.WriteFile(f, filepath.Join(root, ".gitignore"), ".env\n")
		testenv.WriteFile(f, secret, "precious")
		action := assert.Must(d.Begin(ctx, repo.SpanOptions{Name: "rm"}))(f)
		assert.NoError(f, os.Remove(secret))
		assert.Must(action.End(ctx, 0))(f)

		requireDoneOrLeftToServer := func(err error) {
			f.Helper()
			if f.location == f.backing {
				assert.NoError(f, err)
			} else {
				assert.Refused(f, err, repo.ErrInvalid)
			}
		}
		checkpoints := kernel.Of(s).Checkpoints()
		defer checkpoints.Close()
		assert.NoError(f, os.Remove(checkpoints.Folder.Format()))
		assert.Equal(f, "sound with no format file", assert.Must(s.Check(ctx, repo.CheckOptions{}))(f).OK(), false)
		repaired, err := s.Check(ctx, repo.CheckOptions{Repair: true})
		requireDoneOrLeftToServer(err)
		assert.Equal(f, "repairs", len(repaired.Repairs), 1)

		assert.Must(d.Revert(ctx, repo.RevertOptions{}))(f)
		assert.Equal(f, "the private file", testenv.ReadFile(f, secret), "precious")

		collected, err := s.GC(ctx, repo.GCOptions{Retention: new(time.Duration), All: true})
		requireDoneOrLeftToServer(err)
		assert.Equal(f, "expired actions", collected.PrivateExpired, 2)
		assert.Equal(f, "the bytes left in private packs", collected.PrivateAfter, 0)
	})
}
