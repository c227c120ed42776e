package exec

import (
	"os"
	"path/filepath"

	"github.com/snap/snap/internal/gitcli"
	"github.com/snap/snap/internal/sandbox"
)

// gitAccess is what git needs outside the working directory, in order to commit there.
type gitAccess struct {
	read, write []string
}

// gitAccessFor gives a linked worktree what it shares with the others, except hooks and settings. Any other checkout
// gets its whole git folder, since git replaces files directly in it, and a rule covers all that is beneath a folder.
func gitAccessFor(root, snapHome string) gitAccess {
	checkout, found := gitcli.Find(root)
	switch {
	case !found || sandbox.Within(checkout.CommonDir, root):
		return gitAccess{}
	case sandbox.Within(snapHome, checkout.Top): // It is for the settings in a home folder, and not this project's.
		return gitAccess{}
	case !checkout.IsLinked():
		return gitAccess{write: []string{checkout.GitDir}}
	}
	access := gitAccess{read: []string{checkout.CommonDir}, write: []string{checkout.GitDir}}
	_ = os.Mkdir(filepath.Join(checkout.CommonDir, "logs"), 0o777) // A bare repository may have none yet.
	for _, name := range []string{"objects", "refs", "reftable", "logs", "lfs", "rr-cache"} {
		folder := filepath.Join(checkout.CommonDir, name)
		if info, err := os.Lstat(folder); err == nil && info.IsDir() { // An earlier run may have left a symlink.
			access.write = append(access.write, folder)
		}
	}
	return access
}
