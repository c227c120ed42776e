package gitview

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/gitcli"
	"github.com/snap/snap/internal/ignore"
	"github.com/snap/snap/objects"
)

const (
	// patience bounds all the questions of one look, since recording waits for them.
	patience = 30 * time.Second
	// staleAfter is how long the index may be locked before that is worth a word.
	staleAfter = time.Minute
)

// Viewer looks at one directory, which may be a checkout, lie in one, or have nothing to do with git.
type Viewer struct {
	Root string // Absolute, and free of symlinks.
	// These keep git's answers. Without them git is asked every time.
	SettingsFile, IndexFile, SummaryFile string
}

// View is a directory as git sees it. The zero View is that of a plain directory.
type View struct {
	Outer ignore.Outer
	Index Index
	// Stale says that git could not list its index, so that Index is the last good one, or empty.
	Stale bool
	// Trouble is the first thing that is wrong with git's files, if any is.
	Trouble error

	checkout gitcli.Checkout
}

// IsPlain reports whether git has no say in the directory.
func (v View) IsPlain() bool { return v.checkout.Top == "" }

// Top is the top of the checkout.
func (v View) Top() string { return v.checkout.Top }

// Look returns the present view. It fails only if ctx ends.
func (v Viewer) Look(ctx context.Context) (View, error) {
	asking, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	last := v.loadSettings()
	checkout, trouble := v.find(last)
	if checkout.Top == "" {
		return View{}, nil
	}
	now, trouble := v.settingsOrLast(asking, checkout, last, trouble)
	if errors.Is(trouble, gitcli.ErrNoGit) && now.Top == "" {
		return View{}, nil
	}

	root := strings.TrimPrefix(strings.TrimPrefix(v.Root, checkout.Top), "/")
	view := View{checkout: checkout, Outer: ignore.Outer{Root: root, FoldCase: now.FoldCase}}
	view.Index, trouble = v.indexOrLast(asking, checkout, root, trouble)
	view.Stale = trouble != nil
	rulesErr := v.readRules(&view, now)
	view.Trouble = firstTrouble(trouble, rulesErr, staleLock(checkout))
	return view, ctx.Err()
}

// Author returns the name and address in git's settings. Either may be empty, and both are if git is not installed.
// If git cannot answer, the error comes with the last good answer.
func (v Viewer) Author(ctx context.Context) (name, email string, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	last := v.loadSettings()
	checkout, trouble := v.find(last)
	now, trouble := v.settingsOrLast(ctx, checkout, last, trouble)
	if errors.Is(trouble, gitcli.ErrNoGit) {
		trouble = nil
	}
	return now.Name, now.Email, trouble
}

// find returns the checkout around the root, or a zero one. If git must not be asked about it, the error says why.
func (v Viewer) find(last settings) (gitcli.Checkout, error) {
	if checkout, found := gitcli.Find(v.Root); found {
		return checkout, nil
	}
	if !v.isStillIn(last.Top) {
		return v.findUnconfirmed()
	}
	dotGit := filepath.Join(last.Top, ".git")
	err := fault.New(fault.ErrDamaged, "%s does not lead to this checkout's repository", dotGit).Advise("git worktree repair may mend it")
	return gitcli.Checkout{Top: last.Top}, err
}

// isStillIn reports whether the root lies in what was the top of a checkout, and that still has a .git of some kind.
func (v Viewer) isStillIn(top string) bool {
	if top == "" || !strings.HasPrefix(v.Root+"/", strings.TrimSuffix(top, "/")+"/") {
		return false
	}
	_, err := os.Lstat(filepath.Join(top, ".git"))
	return err == nil
}

// findUnconfirmed finds a checkout that git accepts, though its git folder lies elsewhere and does not name it.
// That is what git init --separate-git-dir makes, and also what a run can forge. So only its ignore files are read.
func (v Viewer) findUnconfirmed() (gitcli.Checkout, error) {
	located, found := gitcli.Locate(v.Root)
	if !found || !looksWhole(located) {
		return gitcli.Checkout{}, nil
	}
	if _, isConfirmed := gitcli.Find(located.Top); isConfirmed { // It lies above a .git that leads nowhere.
		return gitcli.Checkout{}, nil
	}
	remedy := "set git's core.worktree to " + located.Top
	if located.IsLinked() {
		remedy = "run git worktree repair"
	}
	err := fault.New(fault.ErrInvalid, "the git folder %s does not name %s as its checkout", located.GitDir, located.Top).
		Advise("if they belong together, %s", remedy)
	return gitcli.Checkout{Top: located.Top, CommonDir: located.CommonDir}, err
}

// readRules fills in the ignore files from outside the root. It passes over any that cannot be used, and returns why.
func (v Viewer) readRules(view *View, s settings) error {
	outer := &view.Outer
	global, globalErr := readIgnoreFile(s.IgnoreFile, followLink)
	exclude, excludeErr := v.exclude(*view, s)
	outer.Files = []ignore.OuterFile{{Text: global}, {Text: exclude}}
	trouble := firstTrouble(globalErr, excludeErr)
	if outer.Root == "" {
		return trouble
	}

	dir := ""
	for name := range strings.SplitSeq(outer.Root, "/") {
		text, err := readIgnoreFile(filepath.Join(view.checkout.Top, dir, ".gitignore"), skipLink)
		trouble = firstTrouble(trouble, err)
		outer.Files = append(outer.Files, ignore.OuterFile{Dir: dir, Text: text})
		dir = objects.Join(dir, name)
	}
	// Whoever records a folder that git has nothing to do with does not mean all of it to be private.
	excluded, anyName := outer.Reach()
	switch {
	case !view.Index.isEmpty():
		outer.Excluded = excluded
	case anyName:
		outer.Files = outer.Files[:1]
	}
	return trouble
}

// exclude returns the repository's info/exclude, and keeps a copy for when the git folder is damaged.
func (v Viewer) exclude(view View, s settings) ([]byte, error) {
	if view.checkout.CommonDir == "" {
		return s.Exclude, nil
	}
	file := filepath.Join(view.checkout.CommonDir, "info", "exclude")
	text, err := readIgnoreFile(file, followLink)
	if err != nil || view.Stale && len(text) == 0 {
		return s.Exclude, err
	}
	// A run can make it a link to a file that the run cannot read, and it can read the copy.
	kept := text
	if resolved, _ := filepath.EvalSymlinks(file); resolved != file {
		kept = nil
	}
	if !view.Stale && string(kept) != string(s.Exclude) {
		s.Exclude = kept
		v.saveSettings(s)
	}
	return text, nil
}

// firstTrouble returns the first of some errors that is not nil. One cause is enough for a warning.
func firstTrouble(troubles ...error) error {
	for _, err := range troubles {
		if err != nil {
			return err
		}
	}
	return nil
}

// staleLock tells of a lock that a killed git has probably left.
func staleLock(checkout gitcli.Checkout) error {
	lock := filepath.Join(checkout.GitDir, "index.lock")
	if info, err := os.Lstat(lock); err == nil && time.Since(info.ModTime()) > staleAfter {
		return fault.New(fault.ErrBusy, "git's index is still locked by %s", lock).Advise("if no git command is running, delete that file")
	}
	return nil
}

// Committed returns those of the files that git's HEAD has. It starts git, unless there are none.
func (v View) Committed(ctx context.Context, files []string) []string {
	if len(files) == 0 || v.Stale {
		return nil
	}
	// A branch with no commit fails, and has none of them.
	out, _ := v.checkout.Repo().Run(ctx, nil, "ls-tree", "-r", "--name-only", "-z", "HEAD:"+v.Outer.Root)
	inHead := map[string]bool{}
	for _, path := range gitcli.Fields(out) {
		inHead[path] = true
	}
	var committed []string
	for _, path := range files {
		if inHead[path] {
			committed = append(committed, path)
		}
	}
	return committed
}

// Filters returns the filter that git gives each of some paths, where it gives one.
func (v View) Filters(ctx context.Context, paths []string) (map[string]string, error) {
	var fromTop []string
	for _, path := range paths {
		fromTop = append(fromTop, objects.Join(v.Outer.Root, path))
	}
	values, err := v.checkout.Repo().Attributes(ctx, fromTop, "filter")
	filters := map[string]string{}
	for i, path := range paths {
		if filter := values[fromTop[i]]["filter"]; filter != "" && filter != "set" {
			filters[path] = filter
		}
	}
	return filters, err
}
