package gitview

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"fmt"
	"os"
	"path/filepath"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/gitcli"
	"github.com/snap/snap/internal/lazy"
)

// settings is what snap needs of git's, and what they depend on.
type settings struct {
	Top   string // Empty outside a checkout.
	Files []string
	Stamp stamp

	IgnoreFile  string
	FoldCase    bool
	Name, Email string
	Exclude     []byte // The last good info/exclude.
}

func (v Viewer) loadSettings() settings {
	var s settings
	if gob.NewDecoder(bytes.NewReader(load(v.SettingsFile))).Decode(&s) != nil {
		return settings{}
	}
	return s
}

func (v Viewer) saveSettings(s settings) {
	var encoded bytes.Buffer
	if gob.NewEncoder(&encoded).Encode(s) == nil {
		save(v.SettingsFile, encoded.Bytes())
	}
}

// settingsOrLast returns the present settings, unless there is trouble already or git gives some.
// Then it returns the checkout's last good ones, or else those that the user has everywhere.
func (v Viewer) settingsOrLast(ctx context.Context, checkout gitcli.Checkout, last settings, trouble error) (settings, error) {
	if trouble == nil {
		var now settings
		now, trouble = v.settings(ctx, checkout, last)
		if trouble == nil {
			return now, nil
		}
	}
	if last.Top == checkout.Top {
		return last, trouble
	}
	everywhere, _ := askSettings(ctx, gitcli.Checkout{}) // The first trouble is the one to tell of.
	return everywhere, trouble
}

// settings returns last if it still holds, and otherwise asks git.
func (v Viewer) settings(ctx context.Context, checkout gitcli.Checkout, last settings) (settings, error) {
	if err := checkFiles(checkout); err != nil {
		return settings{}, err
	}
	if v.SettingsFile == "" {
		return askSettings(ctx, checkout)
	}
	if last.Stamp == stampSettings(checkout, last.Files) {
		return last, nil
	}
	// Only an answer says which files it depends on, and they must be stamped before git reads them.
	// So git is asked until a stamp from before the question holds after it.
	const attempts = 3
	now := last
	for range attempts {
		before := stampSettings(checkout, now.Files)
		var err error
		now, err = askSettings(ctx, checkout)
		if err != nil {
			return settings{}, err
		}
		if before == stampSettings(checkout, now.Files) {
			now.Stamp = before
			break
		}
	}
	if last.Top == now.Top {
		now.Exclude = last.Exclude
	}
	v.saveSettings(now)
	return now, nil
}

// checkFiles finds the damage that git would wait on for ever.
func checkFiles(checkout gitcli.Checkout) error {
	if checkout.Top == "" {
		return nil
	}
	head := filepath.Join(checkout.GitDir, "HEAD")
	for _, file := range []string{head, indexPath(checkout), filepath.Join(checkout.CommonDir, "config")} {
		if isSpecial(file) {
			return fault.New(fault.ErrDamaged, "%s is not a regular file", file).Advise("check that git status works there")
		}
	}
	return nil
}

func askSettings(ctx context.Context, checkout gitcli.Checkout) (settings, error) {
	repo := gitcli.NoRepo()
	if checkout.Top != "" {
		repo = checkout.Repo()
		if err := checkout.CheckOwner(ctx); err != nil {
			return settings{}, err
		}
	}
	all, err := repo.Settings(ctx)
	if err != nil {
		return settings{}, err
	}
	get := func(key string) string {
		value, _ := all.Get(key)
		return value
	}
	s := settings{
		Top:      checkout.Top,
		Files:    all.Files,
		FoldCase: all.IsTrue("core.ignorecase"),
		Name:     cmp.Or(get("author.name"), get("user.name")),
		Email:    cmp.Or(get("author.email"), get("user.email")),
	}
	s.IgnoreFile, err = repo.IgnoreFile(ctx, all)
	if err != nil || checkout.Top == "" {
		return s, err
	}

	// git gives every repository this key. Without it, git may not have recognised the folder.
	if get("core.repositoryformatversion") == "" {
		if _, err := repo.Run(ctx, nil, "rev-parse", "--git-dir"); err != nil {
			return settings{}, err
		}
	}
	s.Files = append(s.Files, filepath.Join(checkout.CommonDir, "config"), filepath.Join(checkout.GitDir, "config.worktree"))
	if all.ByBranch {
		s.Files = append(s.Files, filepath.Join(checkout.GitDir, "HEAD"), filepath.Join(checkout.GitDir, "reftable", "tables.list"))
	}
	return s, nil
}

// stampSettings digests the content of the files. They are small, and times cannot tell two quick writes apart.
func stampSettings(checkout gitcli.Checkout, files []string) stamp {
	var b bytes.Buffer
	fmt.Fprintf(&b, "%q %q %q %t %t\n", gitcli.Surroundings(), checkout.Top, checkout.GitDir, checkout.IsOwn(), looksWhole(checkout))
	for _, file := range files {
		text, err := readSmall(file, followLink)
		fmt.Fprintf(&b, "%q %t %d\n%s", file, err == nil, len(text), text)
	}
	return stampOf(b.Bytes())
}

var headPattern = lazy.Regexp(`^(ref:\s*refs/|[0-9a-f]{40})`)

// looksWhole reports whether the git folder has what git knows one by. When that changes, git is asked for its verdict.
func looksWhole(checkout gitcli.Checkout) bool {
	if checkout.Top == "" {
		return false
	}
	head, _ := readSmall(filepath.Join(checkout.GitDir, "HEAD"), followLink) // One that cannot be read is empty.
	_, objectsErr := os.Stat(filepath.Join(checkout.CommonDir, "objects"))
	_, refsErr := os.Stat(filepath.Join(checkout.CommonDir, "refs"))
	return headPattern().Match(head) && objectsErr == nil && refsErr == nil
}
