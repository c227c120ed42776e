package gitfork

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/snap/snap/internal/gitcli"
)

// tip is somewhere that a fork's git keeps work.
type tip struct {
	ref    string // What the lender should call it.
	id     string
	commit string // What a tag leads to, and otherwise id.
}

// Save gives the lender each commit that only the fork at root has, on a branch or a tag, and returns the names of those.
// A branch keeps its name if that is free. The others, and stashes, get names that start with the fork's.
// No ref of the lender's moves.
func Save(ctx context.Context, root, lenderDir, name string) (saved []string, err error) {
	own, err := gitcli.Repo{GitDir: filepath.Join(root, ".git"), WorkTree: root}.Freeze(ctx)
	if err != nil {
		return nil, err
	}
	lender, err := gitcli.Repo{GitDir: lenderDir}.Freeze(ctx)
	if err != nil {
		return nil, err
	}
	tips, err := tipsOf(ctx, own, name)
	if err != nil || len(tips) == 0 {
		return nil, err
	}
	var ids []string
	for _, t := range tips {
		ids = append(ids, t.id)
	}
	had, err := present(ctx, lender, ids)
	if err != nil {
		return nil, err
	}
	if err := send(ctx, own, lender, ids, had); err != nil {
		return nil, err
	}
	if err := sendLargeFiles(ctx, own.GitDir, lenderDir); err != nil {
		return nil, err
	}

	out, err := lender.Run(ctx, strings.NewReader(strings.Join(ids, "\n")+"\n"), "rev-list", "--stdin", "--not", "--all")
	if err != nil {
		return nil, err
	}
	unreached := strings.Fields(string(out))
	return nameTips(ctx, lender, name, slices.DeleteFunc(tips, func(t tip) bool { return had[t.id] && !slices.Contains(unreached, t.commit) }))
}

// tipsOf lists branches, tags, stashes, and a HEAD that is at none of those.
func tipsOf(ctx context.Context, own gitcli.Repo, name string) (tips []tip, err error) {
	out, err := own.Run(ctx, nil, "for-each-ref", "--format=%(refname) %(objectname) %(*objectname)", "refs/heads", "refs/tags", "refs/stash")
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(string(out)) {
		words := strings.Fields(line)
		if words[0] != "refs/stash" {
			tips = append(tips, tip{ref: words[0], id: words[1], commit: words[len(words)-1]})
			continue
		}
		stashes, err := own.Run(ctx, nil, "rev-list", "--walk-reflogs", "refs/stash")
		if err != nil {
			return nil, err
		}
		for i, id := range strings.Fields(string(stashes)) {
			tips = append(tips, tip{ref: fmt.Sprintf("refs/heads/%s-stash-%d", name, i), id: id, commit: id})
		}
	}
	head, err := commitOf(ctx, own, "HEAD")
	if head != "" && !slices.ContainsFunc(tips, func(t tip) bool { return t.id == head }) {
		tips = append(tips, tip{ref: "refs/heads/" + name + "-head", id: head, commit: head})
	}
	return tips, err
}

// send copies the objects that only the fork has. They go as a pack, so that git checks each against its id.
func send(ctx context.Context, own, lender gitcli.Repo, ids []string, had map[string]bool) error {
	wanted := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return had[id] })
	if len(wanted) == 0 {
		return nil
	}
	revisions := strings.Join(slices.Concat(wanted, []string{"--not"}, slices.Collect(maps.Keys(had))), "\n") + "\n"
	received, sent := io.Pipe()
	var both errgroup.Group
	both.Go(func() error {
		err := own.Stream(ctx, strings.NewReader(revisions), sent, "pack-objects", "-q", "--revs", "--local", "--stdout", "--missing=allow-any")
		sent.CloseWithError(err)
		return err
	})
	both.Go(func() error {
		_, err := lender.Run(ctx, received, "index-pack", "--stdin")
		_ = received.Close() // It only stops the sender.
		return err
	})
	return both.Wait()
}

// sendLargeFiles copies the content that Git LFS keeps outside git's objects.
func sendLargeFiles(ctx context.Context, gitDir, lenderDir string) error {
	from := filepath.Join(gitDir, "lfs/objects")
	to := filepath.Join(lenderDir, "lfs/objects")
	if info, err := os.Lstat(from); err != nil || !info.IsDir() {
		return nil //nolint:nilerr // There is none.
	}
	if err := os.MkdirAll(to, 0o777); err != nil {
		return err
	}
	return copyAll(ctx, from, to, nil)
}

func nameTips(ctx context.Context, lender gitcli.Repo, name string, tips []tip) (names []string, err error) {
	out, err := lender.Run(ctx, nil, "for-each-ref", "--format=%(refname)", "refs/heads", "refs/tags")
	if err != nil {
		return nil, err
	}
	taken := strings.Fields(string(out))
	var commands strings.Builder
	for _, t := range tips {
		words := strings.SplitN(t.ref, "/", 3)
		space := words[0] + "/" + words[1] + "/"
		short := words[2]
		for n := 1; clashes(taken, space+short); n++ {
			short = strings.ReplaceAll(name+"-"+words[2], "/", "-")
			if n > 1 {
				short += fmt.Sprintf("-%d", n)
			}
		}
		taken = append(taken, space+short)
		names = append(names, short)
		fmt.Fprintf(&commands, "create %s %s\n", space+short, t.id)
	}
	return names, updateRefs(ctx, lender, commands.String())
}

// clashes reports whether a ref is taken, or would be a folder of another, or in one.
func clashes(taken []string, ref string) bool {
	return slices.ContainsFunc(taken, func(other string) bool {
		return other == ref || strings.HasPrefix(other, ref+"/") || strings.HasPrefix(ref, other+"/")
	})
}
