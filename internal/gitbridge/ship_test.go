package gitbridge

import (
	"strings"
	"testing"

	"github.com/snap/snap/objects"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

func TestAShippedFileHasTheLineEndsThatGitAddGivesIt(t *testing.T) {
	for _, attributes := range []string{"* text=auto", "* text=auto eol=crlf", "* text"} {
		dir := testenv.RealTempDir(t)
		testenv.Git(t, dir, "init", "-q")
		testenv.Git(t, dir, "config", "user.name", "Test")
		testenv.Git(t, dir, "config", "user.email", "test@example.com")
		testenv.GitCommit(t, dir, "Files", map[string]string{"dos": "1\r\n", "unix": "1\n"})
		testenv.WriteFile(t, dir+"/.git/info/attributes", attributes)
		checkout := assert.Must(OpenCheckout(t.Context(), dir, "", func(string) bool { return false }))(t)
		staging := Staging{Checkout: checkout}
		t.Cleanup(staging.Close)

		store := objects.NewOverlay(nil)
		shipped := NewCommit{Parent: assert.Must(checkout.Resolve("HEAD"))(t), Message: "More", Store: store}
		const edited = "1\r\n2\r\n"
		to := objects.FileEntry(assert.Must(objects.WriteBytes(store, []byte(edited)))(t), 0o644)
		for path, from := range assert.Must(checkout.FilesAt(store, shipped.Parent, []string{"dos", "unix"}))(t) {
			shipped.Changes = append(shipped.Changes, objects.Change{Path: path, From: from, To: to})
		}
		id := assert.Must(staging.Commit(shipped))(t)

		testenv.GitCommit(t, dir, "More", map[string]string{"dos": edited, "unix": edited})
		assert.Equal(t, "what differs with "+attributes, strings.TrimSpace(testenv.Git(t, dir, "diff", "--name-only", "HEAD", id.String())), "")
	}
}
