package home

import (
	"crypto/rand"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/snap/snap/internal/address"
	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/objects"
)

// Folder is snap's home folder. One with no Path stands for none.
type Folder struct {
	Path string
	Disk disk.Disk
}

// The home folder's own folders.
const (
	pointersDir  = "paths"
	mountsDir    = "mounts"
	storesDir    = "stores"
	remotesDir   = "remotes"
	privateDir   = "private"
	tokensDir    = "turns"
	watchersDir  = "watchers"
	agentsDir    = "agents"
	checkoutsDir = "checkouts"
	bisectDir    = "bisect"
)

// Require fails if there is no home folder.
func (h Folder) Require() error {
	if h.Path == "" {
		return fault.New(fault.ErrInvalid, "a working directory or a mount needs a home folder").Try(nextstep.SetHome)
	}
	return nil
}

// Resolved returns the home folder by its real path, which is how the stores in it are known.
func (h Folder) Resolved() (Folder, error) {
	if err := h.Require(); err != nil {
		return Folder{}, err
	}
	path, err := RealPath(h.Path)
	return Folder{Path: path, Disk: h.Disk}, err
}

// Store is the layout of the store at path, which may be anywhere.
func (h Folder) Store(path string) layout.Store { return layout.Store{Path: path, Disk: h.Disk} }

// makeFolder makes one of the home folder's own folders, for its owner alone. The home
// folder may have other uses, so one that exists is closed to others only if it is empty.
func (h Folder) makeFolder(name string) error {
	if isUnused(h.Path) {
		if err := h.Disk.MkdirPrivate(h.Path); err != nil {
			return err
		}
	}
	return h.Disk.MkdirPrivate(filepath.Join(h.Path, name))
}

// isUnused reports whether dir is missing, or is empty and not a folder for everyone, as /tmp is.
func isUnused(dir string) bool {
	info, err := os.Stat(dir)
	if err != nil {
		return true
	}
	entries, err := os.ReadDir(dir)
	return err == nil && len(entries) == 0 && info.Mode()&fs.ModeSticky == 0
}

// NewStorePath picks the place for a new store of the directory root.
func (h Folder) NewStorePath(root string) (string, error) {
	// A folder of stores that exists keeps its mode, as the stores in it do.
	if _, err := os.Stat(filepath.Join(h.Path, storesDir)); err != nil {
		if err := h.makeFolder(storesDir); err != nil {
			return "", err
		}
	}
	name := regexp.MustCompile(`[^\w.-]+`).ReplaceAllString(filepath.Base(root), "_")
	return filepath.Join(h.Path, storesDir, name[:min(len(name), 40)]+"-"+NewID()[:8]), nil
}

// RemoteFolder is the folder that stands for the store at a URL, or "" if there is no home folder.
func (h Folder) RemoteFolder(url string) string {
	if h.Path == "" {
		return ""
	}
	folderOf := func(url string) string { return filepath.Join(h.Path, remotesDir, hashOf(strings.TrimRight(url, "/"))) }
	// A folder that an earlier snap named after a URL with its token may still hold workspaces.
	if earlier := folderOf(url); h.Store(earlier).CheckFormat() == nil {
		return earlier
	}
	return folderOf(address.Public(url))
}

// PrivateStore is where the checkpoints of a store are kept, wherever that store is. It has no path if there is no home folder.
func (h Folder) PrivateStore(store layout.Store) layout.Store {
	if h.Path == "" {
		return layout.Store{}
	}
	path, err := RealPath(store.Path)
	if err != nil {
		path = store.Path
	}
	return h.Store(filepath.Join(h.Path, privateDir, hashOf(path)))
}

// PrivatePaths is the folders to hide so that no checkpoint can be read. Either may be a symlink that leads out of the home folder.
func (h Folder) PrivatePaths(store layout.Store) []string {
	if h.Path == "" {
		return nil
	}
	return []string{filepath.Join(h.Path, privateDir), h.PrivateStore(store).Path}
}

// MakeRemotesFolder makes the parent of every [Folder.RemoteFolder].
func (h Folder) MakeRemotesFolder() error { return h.makeFolder(remotesDir) }

// WatcherSocket is where the watcher of the directory root listens, if it has one.
func (h Folder) WatcherSocket(root string) string {
	return filepath.Join(h.Path, watchersDir, hashOf(root))
}

// MakeWatchersFolder makes the parent of every [Folder.WatcherSocket].
func (h Folder) MakeWatchersFolder() error { return h.makeFolder(watchersDir) }

// AgentFile holds what is known of the agents' hooks, for a directory or for a settings file.
func (h Folder) AgentFile(subject, name string) string {
	return filepath.Join(h.Path, agentsDir, hashOf(subject)+"."+name)
}

// AgentFiles lists those of one name, for every subject.
func (h Folder) AgentFiles(name string) (files []string) {
	entries, _ := os.ReadDir(filepath.Join(h.Path, agentsDir)) // If they cannot be listed, none is known.
	for _, e := range entries {
		if strings.HasSuffix(e.Name(), "."+name) {
			files = append(files, filepath.Join(h.Path, agentsDir, e.Name()))
		}
	}
	return files
}

// MakeAgentsFolder makes the parent of every [Folder.AgentFile].
func (h Folder) MakeAgentsFolder() error { return h.makeFolder(agentsDir) }

// CheckoutNote is what was last noted of the plain checkout at dir, or nothing.
func (h Folder) CheckoutNote(dir string) []byte {
	file, err := h.checkoutFile(dir)
	if err != nil {
		return nil
	}
	note, _ := os.ReadFile(file) // One that cannot be read is as good as none.
	return note
}

// NoteCheckout replaces that note.
func (h Folder) NoteCheckout(dir string, note []byte) error {
	file, err := h.checkoutFile(dir)
	if err != nil {
		return err
	}
	if err := h.makeFolder(checkoutsDir); err != nil {
		return err
	}
	return h.Disk.WriteFile(file, note)
}

func (h Folder) checkoutFile(dir string) (string, error) {
	if err := h.Require(); err != nil {
		return "", err
	}
	path, err := RealPath(dir)
	return filepath.Join(h.Path, checkoutsDir, hashOf(path)), err
}

// NewBisectFolder empties and returns the folder for the output of a search in the directory root.
func (h Folder) NewBisectFolder(root string) (string, error) {
	if err := h.makeFolder(bisectDir); err != nil {
		return "", err
	}
	folder := filepath.Join(h.Path, bisectDir, hashOf(root)[:8])
	if err := os.RemoveAll(folder); err != nil {
		return "", err
	}
	return folder, os.Mkdir(folder, 0o700)
}

// MachineToken is the word that this machine last left for a workspace, or nothing.
func (h Folder) MachineToken(workspace string) []byte {
	token, _ := os.ReadFile(filepath.Join(h.Path, tokensDir, workspace)) // One that cannot be read matches no other.
	return token
}

// SetMachineToken replaces that word.
func (h Folder) SetMachineToken(workspace string, token []byte) error {
	if err := h.makeFolder(tokensDir); err != nil {
		return err
	}
	return h.Disk.WriteFile(filepath.Join(h.Path, tokensDir, workspace), token)
}

// NewID returns a random name for a workspace.
func NewID() string { return strings.ToLower(rand.Text()[:16]) }

// hashOf turns a path or a URL into a file's name.
func hashOf(text string) string { return objects.Sum(objects.KindChunk, []byte(text)).String()[:32] }
