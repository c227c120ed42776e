package layout

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/snap/snap/internal/disk"
)

// The names that [classify] needs too.
const (
	packsDir      = "packs"
	tempDir       = "tmp"
	refsDir       = "refs"
	cacheDir      = "cache"
	damagedDir    = "damaged"
	workspacesDir = "workspaces"
	spansFile     = "spans"
	stageDir      = "stage"
	statCacheFile = "statcache"
	baselineFile  = "baseline"
)

// Store is a store's folder, and the disk through which it is written.
type Store struct {
	Path string
	Disk disk.Disk
}

func (s Store) join(names ...string) string {
	return filepath.Join(s.Path, filepath.Join(names...))
}

// Format holds the version of the store's format. A folder without it is no store.
func (s Store) Format() string { return s.join("format") }

// URL is there only if the folder stands for a store whose packs and refs are elsewhere.
func (s Store) URL() string { return s.join("url") }

// Config holds the store's settings.
func (s Store) Config() string { return s.join("config.toml") }

// Packs is the folder of finished packs.
func (s Store) Packs() string { return s.join(packsDir) }

// Temp is the folder of packs that are being written.
func (s Store) Temp() string { return s.join(tempDir) }

// Refs is the folder of the logs of labels and tags.
func (s Store) Refs() string { return s.join(refsDir) }

// Spans is the log of actions.
func (s Store) Spans() string { return s.join(spansFile) }

// Actions is the log of a private store, which names its checkpoints.
func (s Store) Actions() string { return s.join("actions") }

// Prompts is the log, in a private store, of what agents were asked.
func (s Store) Prompts() string { return s.join("prompts") }

// Owner holds the path of the main store that a private store belongs to.
func (s Store) Owner() string { return s.join("owner") }

// Reserve is the room that the store holds back for a full disk.
func (s Store) Reserve() string { return s.join("reserve") }

// Remotes lists the remotes, without their credentials.
func (s Store) Remotes() string { return s.join("remotes.json") }

// Tokens holds this user's remotes that have credentials. Each member of a group has their own.
func (s Store) Tokens() string { return s.join("tokens-" + strconv.Itoa(os.Geteuid()) + ".json") }

// GitTrust lists the hooks and settings of git's that runs have changed.
func (s Store) GitTrust() string { return s.join("git-trust.json") }

// Shelf is the folder of the records of purges.
func (s Store) Shelf() string { return s.join("shelf") }

// Lazy is there only in a lazy clone, and names the remote that has the content which it lacks.
func (s Store) Lazy() string { return s.join("lazy") }

// Only lists the folders that the store's working directories have written out, if that is not all.
func (s Store) Only() string { return s.join("only") }

// Damaged is the folder where a repair sets files aside.
func (s Store) Damaged() string { return s.join(damagedDir) }

// Cache is the folder of all that can be made again. The history index is directly in it.
func (s Store) Cache() string { return s.join(cacheDir) }

// GitIDs pairs the ids of git's objects with snap's.
func (s Store) GitIDs() string { return s.join(cacheDir, "git.db") }

// GitMirrors is the folder of the copies of imported git repositories.
func (s Store) GitMirrors() string { return s.join(cacheDir, "git") }

// Receipts indexes the request ids of a bucket.
func (s Store) Receipts() string { return s.join(cacheDir, "receipts") }

// Tidied holds the size of the packs after the last upkeep that a watcher did.
func (s Store) Tidied() string { return s.join(cacheDir, "tidied") }

// PackCache holds ranges of a remote's packs, unless the caller names another folder.
func (s Store) PackCache() string { return s.join(cacheDir, "packs") }

// Lock names one of a store's locks.
type Lock string

// The locks of a store. Package pack explains the first three.
const (
	WritersLock  Lock = "writers"
	GateLock     Lock = "gate"
	UpkeepLock   Lock = "upkeep"
	ReceiveLock  Lock = "receive"
	SpansLock    Lock = "spans"
	RemotesLock  Lock = "remotes"
	GitTrustLock Lock = "git-trust"
	PromptsLock  Lock = "prompts"
	PurgeLock    Lock = "purge"
)

// RequestLock is one of the few locks that order the uses of all request ids. Any byte of the id's hash picks it.
func RequestLock(hash byte) Lock { return Lock("request-" + strconv.Itoa(int(hash%32))) }

// Lock is the file of a lock.
func (s Store) Lock(name Lock) string { return s.join("locks", string(name)) }

// Workspace is the folder that a store keeps for one working directory or mount.
type Workspace struct {
	ID   string
	Path string
	Disk disk.Disk
}

// Workspace returns the folder for an id, which need not exist.
func (s Store) Workspace(id string) Workspace {
	return Workspace{ID: id, Path: s.join(workspacesDir, id), Disk: s.Disk}
}

// Workspaces lists the folders that exist.
func (s Store) Workspaces() ([]Workspace, error) {
	entries, err := os.ReadDir(s.join(workspacesDir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var all []Workspace
	for _, e := range entries {
		if e.IsDir() {
			all = append(all, s.Workspace(e.Name()))
		}
	}
	return all, err
}

func (w Workspace) join(name string) string { return filepath.Join(w.Path, name) }

// State is the log whose last record is the directory's state. A folder without it is no workspace.
func (w Workspace) State() string { return w.join("state") }

// StateLock orders the writers of that log.
func (w Workspace) StateLock() string { return w.join("state.lock") }

// Lock is held by the one command that is working on the directory.
func (w Workspace) Lock() string { return w.join("lock") }

// ActionLock is held by the process behind an open span.
func (w Workspace) ActionLock(span string) string { return w.join("action-" + span + ".lock") }

// GitStatCache is the stat cache, in a private store, of a git folder that lies outside the directory.
func (w Workspace) GitStatCache() string { return w.join("git-" + statCacheFile) }

// StatCache remembers which files have been hashed.
func (w Workspace) StatCache() string { return w.join(statCacheFile) }

// Digest sums up, in a private store, the workspace's actions.
func (w Workspace) Digest() string { return w.join("digest") }

// Baseline is what the latest scan found, for the next one to start from.
func (w Workspace) Baseline() string { return w.join(baselineFile) }

// DropCaches removes the stat cache and the baseline.
func (w Workspace) DropCaches() error {
	return errors.Join(w.Disk.Remove(w.StatCache()), w.Disk.Remove(w.Baseline()))
}

// Ignored lists the private paths, as of the latest capture.
func (w Workspace) Ignored() string { return w.join("ignored") }

// Untracked lists the paths that a person has untracked.
func (w Workspace) Untracked() string { return w.join("untracked") }

// Held lists the tracked files that still hold what a purge took out of them.
func (w Workspace) Held() string { return w.join("held") }

// Whole is there if the directory has every folder, though the store lists only some.
func (w Workspace) Whole() string { return w.join("whole") }

// GitSettings keeps what git is set to in the directory.
func (w Workspace) GitSettings() string { return w.join("git-settings") }

// GitIndex keeps the paths that git tracks in the directory.
func (w Workspace) GitIndex() string { return w.join("git-index") }

// GitSummary keeps what most commands need to know of those paths.
func (w Workspace) GitSummary() string { return w.join("git-summary") }

// Nested lists the worktrees and working directories that lay inside the directory when its last span began.
func (w Workspace) Nested() string { return w.join("nested") }

// WorktreesLock is held while another worktree of the directory's git repository becomes a workspace.
func (w Workspace) WorktreesLock() string { return w.join("worktrees.lock") }

// GitTrouble lists what is wrong with git's files, and has been reported.
func (w Workspace) GitTrouble() string { return w.join("git-trouble") }

// AddedByRun lists the private files that a run or a revert put in git's index.
func (w Workspace) AddedByRun() string { return w.join("added-by-run") }

// Overruled lists the files that git tracks and a .snapignore has kept out.
func (w Workspace) Overruled() string { return w.join("overruled") }

// Fingerprints remembers how to know the private paths under other names.
func (w Workspace) Fingerprints() string { return w.join("fingerprints") }

// FingerprintsToken says at which of the watcher's tokens they were taken, and of which paths.
func (w Workspace) FingerprintsToken() string { return w.join("fingerprints-token") }

// MachineToken tells which copy of a machine last worked on the directory.
func (w Workspace) MachineToken() string { return w.join("turn") }

// Stage is the folder of a mount's changes.
func (w Workspace) Stage() string { return w.join(stageDir) }

// ServerLock is held while a mount is served.
func (w Workspace) ServerLock() string { return w.join("server.lock") }

// EndingLock is held by whoever is ending a mount.
func (w Workspace) EndingLock() string { return w.join("ending.lock") }

// Endpoint says how to reach a mount's server.
func (w Workspace) Endpoint() string { return w.join("endpoint") }

// Control is the socket of a mount's server.
func (w Workspace) Control() string { return w.join("control") }

// KeptIgnored is where the first release listed a mount's private paths.
func (w Workspace) KeptIgnored() string { return w.join("kept-ignored") }
