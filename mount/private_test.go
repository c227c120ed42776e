//go:build linux

package mount_test

import (
	"fmt"
	"io"
	"testing"

	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
)

func TestUndoInAMountBringsBackPrivateFiles(t *testing.T) {
	f := mounted(t, ".gitignore", ".env\ndeps\n", "src/a", "1")
	shell(t, f.dir, "echo secret > .env; chmod 600 .env; mkdir -p deps/x .git/hooks; echo lib > deps/x/lib; echo ref > .git/HEAD")
	const describe = "find . -type f | sort | xargs stat -c '%n %a'; find . -type f | sort | xargs cat; stat -c %y .env"
	before := shell(t, f.dir, describe)

	d := f.workspace()
	assert.Must(d.BeginSpan(t.Context(), repo.SpanOptions{Name: "wreck"}))(t)
	shell(t, f.dir, "echo other > .env; rm -r deps .git; echo 2 > src/a; mkdir src/deps; echo new > src/deps/new")
	recorded := assert.Must(d.EndSpan(t.Context(), 0))(t)
	assert.Equal(t, "private changes", fmt.Sprint(recorded.Private.Files), "[{.env modified } {deps/x/lib deleted } {src/deps/new added }]")
	wrecked := shell(t, f.dir, describe)

	assert.Must(d.Revert(t.Context(), repo.RevertOptions{}))(t)
	assert.Equal(t, "after the undo", shell(t, f.dir, describe), before)
	assert.Must(d.Revert(t.Context(), repo.RevertOptions{}))(t)
	assert.Equal(t, "after undoing that", shell(t, f.dir, "cat .env src/deps/new; ls"), "other\nnew\nsrc\n")
	if wrecked == before {
		t.Error("the run changed nothing")
	}
}

func TestAMountSavesAPrivateFileThatIsInTheWay(t *testing.T) {
	f := mounted(t, "key", "public")
	d := f.workspace()
	_, first, err := d.Store().Head(t.Context())
	assert.NoError(t, err)
	shell(t, f.dir, "rm key; echo key > .gitignore")
	f.commit()
	shell(t, f.dir, "printf secret > key")

	_, u, err := d.Reset(t.Context(), first.String(), repo.ResetOptions{})
	assert.NoError(t, err)
	assert.Equal(t, "the file", read(f.dir, "key"), "public")
	private := assert.Must(d.Private())(t)
	defer private.Close()
	saved := assert.Must(assert.Must(private.Checkpoint(t.Context(), u.ReplacedIn))(t).Content("key"))(t)
	assert.Equal(t, "what was saved", string(assert.Must(io.ReadAll(saved))(t)), "secret")
}
