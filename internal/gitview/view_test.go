package gitview_test

import (
	"path/filepath"
	"testing"

	"github.com/snap/snap/internal/gitview"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

func TestWhatGitIgnoresIsPrivateThoughItsFolderIsElsewhere(t *testing.T) {
	testenv.EachGit(t, func(t *testing.T) {
		dir := testenv.RealTempDir(t)
		top := filepath.Join(dir, "work")
		t.Setenv("XDG_CONFIG_HOME", dir)
		testenv.Git(t, dir, "init", "-q", "--separate-git-dir", "elsewhere", top)
		testenv.WriteFile(t, filepath.Join(dir, "git/ignore"), "global\n")
		testenv.WriteFile(t, filepath.Join(dir, "elsewhere/info/exclude"), "local\n")
		look := func() gitview.View {
			view := assert.Must(gitview.Viewer{Root: top}.Look(t.Context()))(t)
			rules := assert.Must(view.Outer.Rules(nil))(t)
			for name, want := range map[string]bool{"global": true, "local": true, "other": false} {
				assert.Equal(t, name+" is ignored", rules.Ignored(name, false), want)
			}
			return view
		}

		assert.Equal(t, "there is a warning", look().Trouble != nil, true)
		testenv.Git(t, top, "config", "core.worktree", top)
		assert.NoError(t, look().Trouble)
	})
}
