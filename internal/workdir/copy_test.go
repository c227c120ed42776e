package workdir

import (
	"errors"
	"os"
	"os/exec"
	"testing"

	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

func TestACopyIsExactAndSharesNoFile(t *testing.T) {
	from := testenv.RealTempDir(t)
	to := testenv.RealTempDir(t)
	script := `mkdir -p a/b locked skipped; echo 1 > a/b/f; ln a/b/f second; ln -s a/b link; echo 2 > locked/f; chmod 500 locked
		echo 3 > run; chmod 4751 run; truncate -s 1G sparse; echo end >> sparse; mkfifo pipe; touch -d 2001-01-01 a/b/f a`
	assert.NoError(t, exec.CommandContext(t.Context(), "sh", "-ec", "cd "+from+"; "+script).Run())
	t.Cleanup(func() { assert.NoError(t, errors.Join(os.Chmod(from+"/locked", 0o700), os.Chmod(to+"/locked", 0o700))) })

	skipped, err := (&Dir{Root: from}).CopyTo(t.Context(), to, CopyOptions{Skip: func(path string) bool { return path == "skipped" }})
	assert.NoError(t, err)
	assert.Equal(t, "skipped", len(skipped), 0)
	list := func(dir string) string {
		const find = `find . -mindepth 1 ! -name skipped ! -name pipe -printf '%p %y %m %s %n %l %T@\n' | sort; test -p pipe; test $(du -k sparse | cut -f 1) -lt 1024`
		return string(assert.Must(exec.CommandContext(t.Context(), "sh", "-ec", "cd "+dir+"; "+find).Output())(t))
	}
	assert.Equal(t, "the copy", list(to), list(from))
	testenv.WriteFile(t, to+"/a/b/f", "changed")
	assert.Equal(t, "the original", testenv.ReadFile(t, from+"/second"), "1\n")
}
