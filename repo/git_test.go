package repo_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

func TestGitTransfersResume(t *testing.T) {
	const commits, before = 10, 4
	source, dest := t.TempDir(), t.TempDir()
	testenv.Git(t, source, "init", "-q")
	for i := range commits {
		if err := os.WriteFile(filepath.Join(source, "f"), fmt.Append(nil, i), 0o644); err != nil {
			t.Fatal(err)
		}
		testenv.Git(t, source, "add", "f")
		testenv.Git(t, source, "commit", "-qm", fmt.Sprint(i))
	}
	var minutes atomic.Int64 // Time flies, so each commit is a checkpoint.
	o := repo.Options{Now: func() time.Time { return time.Unix(60*minutes.Add(1), 0) }}
	var faults testenv.Faults
	faults.Attach(&o)
	s, err := repo.Init(t.TempDir(), o)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()

	for i, transfer := range []func(context.Context, string, repo.GitOptions) (repo.GitTransfer, error){s.ImportGit, s.ExportGit} {
		ctx, cancel := context.WithCancel(t.Context())
		left, path := before, [...]string{source, dest}[i]
		faults.Set(func(op disk.Op, name string) error {
			if op == disk.OpPoint && name == "git-checkpoint" {
				left--
				if left == 0 {
					cancel()
				}
			}
			return nil
		})
		_, err := transfer(ctx, path, repo.GitOptions{})
		cancel()
		if !errors.Is(err, context.Canceled) {
			t.Fatalf("transfer %d was not interrupted: %v", i, err)
		}
		faults.Clear()
		if rest, err := transfer(t.Context(), path, repo.GitOptions{}); err != nil || rest.Commits != commits-before {
			t.Fatalf("transfer %d went on with %d commits: %v", i, rest.Commits, err)
		}
	}
	testenv.Git(t, dest, "fsck", "--strict")
	assert.Equal(t, "main", testenv.Git(t, dest, "rev-parse", "main"), testenv.Git(t, source, "rev-parse", "main"))
}
