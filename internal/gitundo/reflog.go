package gitundo

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/snap/snap/internal/lazy"
	"github.com/snap/snap/internal/words"
)

// entry is one line of a reflog.
type entry struct{ id, name, email, date, message string }

var (
	storedEntry  = lazy.Regexp(`(?m)^[0-9a-f]+ ([0-9a-f]+) (.*?) ?<(.*?)> (\d+ [-+]\d+)\t?(.*)$`)
	printedEntry = lazy.Regexp(`(?m)^([0-9a-f]+) (.*?) <(.*?)> \S*@\{(\d+ [-+]\d+)\} (.*)$`)
)

// reflog is readReflog for a caller to which a log that cannot be read is an empty one.
func (v view) reflog(ctx context.Context, ref string) []entry {
	entries, _ := v.readReflog(ctx, ref)
	return entries
}

// readReflog returns a ref's log, oldest first.
func (v view) readReflog(ctx context.Context, ref string) ([]entry, error) {
	if _, ok := v.refs[ref]; !ok {
		return nil, nil
	}
	if !v.format.reftable {
		// git shows only entries whose commits it has, and in a dry run those may still be missing.
		text, err := os.ReadFile(filepath.Join(v.git.GitDir, "logs", ref))
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
		return parseEntries(storedEntry(), text), err
	}
	text, err := v.git.Run(ctx, nil, "log", "--walk-reflogs", "--date=raw", "--format=%H %gn <%ge> %gD %gs", ref, "--")
	entries := parseEntries(printedEntry(), text)
	slices.Reverse(entries)
	return entries, err
}

func parseEntries(pattern *regexp.Regexp, text []byte) []entry {
	var entries []entry
	for _, m := range pattern.FindAllStringSubmatch(string(text), -1) {
		if strings.Trim(m[1], "0") != "" {
			entries = append(entries, entry{id: m[1], name: m[2], email: m[3], date: m[4], message: m[5]})
		}
	}
	return entries
}

func sameID(a, b entry) bool { return a.id == b.id }

func hasID(entries []entry, id string) bool {
	return slices.ContainsFunc(entries, func(e entry) bool { return e.id == id })
}

// replay moves a ref through entries, each under its first author and time.
// It fails unless the ref holds old, which is empty for one that does not exist.
func (e *editor) replay(ctx context.Context, ref, old string, entries []entry) error {
	if e.dryRun {
		return nil
	}
	for _, next := range entries {
		git := e.git
		if next.name != "" {
			git.Env = []string{"GIT_COMMITTER_NAME=" + next.name, "GIT_COMMITTER_EMAIL=" + next.email, "GIT_COMMITTER_DATE=@" + next.date}
		}
		args := []string{"update-ref", "--no-deref", "--create-reflog"}
		if next.message != "" {
			args = append(args, "-m", next.message)
		}
		if _, err := git.Run(ctx, nil, append(args, ref, next.id, old)...); err != nil {
			return err
		}
		old = next.id
	}
	return nil
}

// restoreLogs brings back the reflog files that the run deleted or emptied, for refs that exist or are about to.
func (e *editor) restoreLogs() error {
	if e.now.format.reftable {
		return nil
	}
	names := e.checkout.names(func(name string, f File) bool {
		if !isReflog(name) || name == stashLog || !f.pending() || f.Before == "" || f.changedSince() {
			return false
		}
		ref := strings.TrimPrefix(name, "logs/")
		if _, exists := e.now.refs[ref]; !exists && ref != "HEAD" && !e.canRecreate(ref) {
			return false
		}
		info, err := os.Lstat(e.path(e.checkout, name))
		return f.Now == "" || (err == nil && info.Size() == 0)
	})
	restored, err := e.restore(e.checkout, names)
	kept := slices.DeleteFunc(restored, func(name string) bool {
		_, survived := e.after.refs[strings.TrimPrefix(name, "logs/")]
		return !survived
	})
	if len(kept) > 0 {
		e.done(e.checkout, words.Count(len(kept), "reflog"))
	}
	return err
}
