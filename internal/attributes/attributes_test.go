package attributes

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

func TestValuesAgreeWithGit(t *testing.T) {
	dir := t.TempDir()
	testenv.Git(t, dir, "init", "-q")
	for path, text := range map[string]string{
		".gitattributes": "\ufeff*.key filter=crypt\r\n\r\n# *.md filter=no\n[attr]secret filter=macro -diff\n[attr]loop loop\n*.pem secret loop\n" +
			"plain.pem -secret\nvault/** filter=deep\nvault/open -filter\nfolder filter=no\nslash/ filter=no\n\"a b\" filter=quoted\n" +
			"/top filter=one filter=two\n!x.key filter=no\n",
		"sub/.gitattributes": "*.key !filter\n[attr]inner filter=no\n*.md inner\nown.key\tfilter=sub\n",
	} {
		assert.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, path)), 0o777))
		assert.NoError(t, os.WriteFile(filepath.Join(dir, path), []byte(text), 0o666))
	}
	store := objects.NewMemory()
	captured := assert.Must((&workdir.Dir{Root: dir}).Capture(t.Context(), store, workdir.Options{}))(t)
	tree := OfTree(store, captured.Snapshot.Files)

	paths := "x.key,d/x.key,a.md,x.pem,plain.pem,vault/a/b,vault/open,folder/f,slash/f,a b,top,d/top,sub/x.key,sub/own.key,sub/a.md"
	for path := range strings.SplitSeq(paths, ",") {
		want := strings.Split(testenv.Git(t, dir, "check-attr", "-z", "filter", path), "\x00")[2]
		if want == "unspecified" || want == "unset" {
			want = ""
		}
		assert.Equal(t, path, assert.Must(tree.Value(path, "filter"))(t), want)
	}
}
