package fork_test

import (
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/snap/snap/internal/fork"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

func TestNoSymlinkLeadsBackToTheOriginal(t *testing.T) {
	top := testenv.RealTempDir(t)
	testenv.WriteFile(t, top+"/app/src/a", "")
	assert.NoError(t, os.Symlink("app", top+"/alias"))
	for _, c := range []struct {
		root, target string
		isPrivate    bool
		want         string
	}{
		{root: "/beside", target: "../src/a", want: "../src/a"},
		{root: "/beside", target: top + "/app/src/a", want: "../src/a"},
		{root: "/beside", target: top + "/alias/src", want: "../src"},
		{root: "/beside", target: "../../app/src/a", want: "../src/a"},
		{root: "/beside", target: "/usr/bin/env", want: "/usr/bin/env"},
		{root: "/beside", target: "../../lib", isPrivate: true, want: "../../lib"},
		{root: "/far/away", target: "../../lib", want: "../../lib"},
		{root: "/far/away", target: "../../lib", isPrivate: true, want: top + "/lib"},
		{root: "/app/inner", target: "../../lib", want: top + "/lib"},
	} {
		got := fork.Links{Origin: top + "/app", Root: top + c.root}.Target("dir/link", c.target, c.isPrivate)
		assert.Equal(t, fmt.Sprintf("%+v", c), got, c.want)
	}
}

func TestATemporaryForkIsSweptOnlyOnceItsProcessHasGone(t *testing.T) {
	parent := testenv.RealTempDir(t)
	testenv.WriteFile(t, parent+"/snap-fork-dead/fork/app/.env", "secret")
	live := assert.Must(fork.NewTemp(parent, "/projects/app"))(t)
	next := assert.Must(fork.NewTemp(parent, "/projects/app"))(t)
	assert.Equal(t, "folders", len(assert.Must(os.ReadDir(parent))(t)), 2)
	assert.NoError(t, errors.Join(live.Remove(), next.Remove()))
	assert.Equal(t, "folders at the end", len(assert.Must(os.ReadDir(parent))(t)), 0)
}
