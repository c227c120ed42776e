package gitmoves

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/snap/snap/internal/gitcli"
	"github.com/snap/snap/internal/rawjson"
)

const branchPrefix = "refs/heads/"

// Position is where git stood at one moment. The names of its fields are part of the store's format.
type Position struct {
	// Branch is the one that is checked out or being rebased. With a detached HEAD, it is the last that was.
	Branch   rawjson.String `json:",omitempty"`
	Detached bool           `json:",omitempty"`
	Head     string         `json:",omitempty"` // It is empty on a branch with no commit.
	// Incoming is what a merge, pick or rebase that has stopped was bringing in.
	Incoming Range   `json:",omitzero"`
	Stashes  []Stash `json:",omitempty"`
	// hasMerged is set if AUTO_MERGE exists. Applying a stash writes it, and a move of HEAD removes it.
	hasMerged bool

	// Entries counts those of HEAD's reflog, and Newest is a digest of the last.
	Entries int    `json:",omitempty"`
	Newest  string `json:",omitempty"`
}

// Range is the difference between two commits. The empty id has no files.
type Range struct{ From, To string }

// Stash is one entry of git's list of stashes.
type Stash struct {
	ID, Base  string
	Untracked string `json:",omitempty"` // The commit that holds its untracked files.
	At        int64
}

// Checkout is a working directory that lies in a git checkout.
type Checkout struct {
	gitcli.Checkout
	prefix string // The directory's path from the top, with a final slash unless it is empty.
	git    gitcli.Repo
}

// Find returns the checkout that holds the directory root. It starts no process.
func Find(root string) (*Checkout, bool) {
	found, ok := gitcli.Find(root)
	if !ok {
		return nil, false
	}
	prefix := strings.TrimPrefix(strings.TrimPrefix(root+"/", found.Top), "/")
	return &Checkout{Checkout: found, prefix: prefix, git: found.Repo()}, true
}

// Stamp changes whenever git's position may have, given the branch that it was on.
func (c *Checkout) Stamp(branch rawjson.String) string {
	var names []string
	for _, name := range []string{"HEAD", "logs/HEAD", "MERGE_HEAD", "CHERRY_PICK_HEAD", "REBASE_HEAD", "AUTO_MERGE", "reftable/tables.list"} {
		names = append(names, filepath.Join(c.GitDir, name))
	}
	for _, name := range []string{"logs/refs/stash", "packed-refs", "reftable/tables.list", branchPrefix + string(branch)} {
		names = append(names, filepath.Join(c.CommonDir, name))
	}
	h := sha256.New()
	for _, name := range names {
		var st unix.Stat_t
		if unix.Lstat(name, &st) == nil && st.Mode&unix.S_IFMT != unix.S_IFDIR {
			_, _ = fmt.Fprintln(h, name, st.Ino, st.Size, st.Mtim.Nano(), st.Ctim.Nano()) // A hash takes every write.
		}
	}
	return hex.EncodeToString(h.Sum(nil)[:16])
}

// ask runs git, and returns its output without the last line end.
func (c *Checkout) ask(ctx context.Context, args ...string) (string, error) {
	out, err := c.git.Run(ctx, nil, args...)
	return strings.TrimSuffix(string(out), "\n"), err
}

// askIfAny is ask for a question that git answers with exit code 1 if there is no such thing.
func (c *Checkout) askIfAny(ctx context.Context, args ...string) (string, error) {
	out, err := c.ask(ctx, args...)
	if gitcli.ExitedWith(err, 1) {
		return "", nil
	}
	return out, err
}

// resolve returns the id of each name, or "" for one that names nothing.
func (c *Checkout) resolve(ctx context.Context, names ...string) ([]string, error) {
	out, err := c.git.Run(ctx, strings.NewReader(strings.Join(names, "\n")+"\n"), "cat-file", "--batch-check=%(objectname)")
	if err != nil {
		return nil, err
	}
	ids := strings.Split(strings.TrimSuffix(string(out), "\n"), "\n")
	if len(ids) != len(names) {
		return nil, fmt.Errorf("git cat-file gave %d answers to %d questions", len(ids), len(names))
	}
	for i, id := range ids {
		if strings.Contains(id, " ") { // As in "HEAD missing".
			ids[i] = ""
		}
	}
	return ids, nil
}

// position reads the present position, all but the reflog. last is the branch of the one before.
func (c *Checkout) position(ctx context.Context, last rawjson.String) (Position, error) {
	ref, err := c.askIfAny(ctx, "symbolic-ref", "--quiet", "HEAD")
	if err != nil {
		return Position{}, err
	}
	rebased, isRebasing := c.rebasing()
	if isRebasing {
		ref = rebased
	}
	p := Position{Branch: last, Detached: true}
	if branch, ok := strings.CutPrefix(ref, branchPrefix); ok {
		p = Position{Branch: rawjson.String(branch)}
	}

	picking := "CHERRY_PICK_HEAD"
	if isRebasing { // git leaves REBASE_HEAD behind when a rebase has ended.
		picking = "REBASE_HEAD"
	}
	ids, err := c.resolve(ctx, "HEAD", "refs/stash", "MERGE_HEAD", picking, picking+"^", "AUTO_MERGE")
	if err != nil {
		return Position{}, err
	}
	head, stash, merging, pick := ids[0], ids[1], ids[2], Range{From: ids[4], To: ids[3]}
	p.Head = head
	p.Incoming = pick
	p.hasMerged = ids[5] != ""
	if merging != "" {
		p.Incoming, err = c.mergeOf(ctx, head, merging)
	}
	if err == nil && stash != "" {
		p.Stashes, err = c.stashes(ctx)
	}
	return p, err
}

// rebasing returns the ref that is being rebased. git has no command that says so.
func (c *Checkout) rebasing() (ref string, found bool) {
	for _, folder := range []string{"rebase-merge", "rebase-apply"} {
		name := filepath.Join(c.GitDir, folder, "head-name")
		if info, err := os.Lstat(name); err != nil || !info.Mode().IsRegular() || info.Size() > unix.PathMax {
			continue
		}
		if data, err := os.ReadFile(name); err == nil {
			return strings.TrimSpace(string(data)), true
		}
	}
	return "", false
}

// mergeOf is what merging theirs into ours brings in.
func (c *Checkout) mergeOf(ctx context.Context, ours, theirs string) (Range, error) {
	if ours == "" {
		return Range{To: theirs}, nil
	}
	base, err := c.askIfAny(ctx, "merge-base", ours, theirs)
	return Range{From: base, To: theirs}, err
}

// stashes lists the stashes, oldest first.
func (c *Checkout) stashes(ctx context.Context) ([]Stash, error) {
	entries, err := c.reflog(ctx, "refs/stash")
	var stashes []Stash
	for _, e := range entries {
		if len(e.parents) == 0 {
			continue
		}
		s := Stash{ID: e.id, Base: e.parents[0], At: e.at}
		if len(e.parents) > 2 {
			s.Untracked = e.parents[2]
		}
		stashes = append(stashes, s)
	}
	return stashes, err
}

// entry is one of a reflog.
type entry struct {
	id       string
	parents  []string
	at       int64
	authored string // When its commit was first written, which a pick keeps.
	subject  string
}

func (e entry) digest() string {
	sum := sha256.Sum256(fmt.Append(nil, e.id, " ", e.at, " ", e.subject))
	return hex.EncodeToString(sum[:8])
}

// reflog lists the entries of a ref that exists, oldest first.
func (c *Checkout) reflog(ctx context.Context, ref string) ([]entry, error) {
	const fields = 5
	out, err := c.git.Run(ctx, nil, "log", "--walk-reflogs", "-z", "--date=unix", "--format=%H%x00%P%x00%gd%x00%at%x00%gs", ref, "--")
	if err != nil {
		return nil, err
	}
	var entries []entry
	for f := gitcli.Fields(out); len(f) >= fields; f = f[fields:] {
		_, selector, _ := strings.Cut(f[2], "@{")
		at, _ := strconv.ParseInt(strings.TrimSuffix(selector, "}"), 10, 64) // The time only orders stashes.
		entries = append(entries, entry{id: f[0], parents: strings.Fields(f[1]), at: at, authored: f[3], subject: f[4]})
	}
	slices.Reverse(entries)
	return entries, nil
}
