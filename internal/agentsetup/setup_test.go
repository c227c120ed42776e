package agentsetup

import (
	"os"
	"strings"
	"testing"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/home"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

func newSetup(t *testing.T) Setup {
	root := testenv.RealTempDir(t)
	s := Setup{Root: root + "/project", Snap: "'/my tools/snap'", Home: home.Folder{Path: root + "/snap"}, LookPath: func(string) string { return "" }}
	s.Getenv = func(name string) string { return map[string]string{"HOME": root + "/project"}[name] }
	assert.NoError(t, os.Mkdir(s.Root, 0o755))
	testenv.Git(t, s.Root, "init", "-q")
	return s
}

func TestRemovingLeavesNoTrace(t *testing.T) {
	const theirs = "\ufeff{\r\n  // Mine.\r\n  \"hooks\": {\r\n    \"PreToolUse\": [{\"hooks\": [{\"command\": \"lint\"}]}],\r\n    \"Stop\": []\r\n  }\r\n}\r\n"
	for _, c := range Clients() {
		for _, existing := range []string{"none", "", "{}\n", theirs} {
			for _, global := range []bool{false, true} {
				if c.item == "" && existing != "none" {
					continue
				}
				s := newSetup(t)
				folder := s.Root
				if global {
					s.Root = ""
				}
				if existing != "none" {
					testenv.WriteFile(t, s.File(c), existing)
					assert.NoError(t, os.Chmod(s.File(c), 0o640))
				}
				checkRoundTrip(t, s, c, folder)
			}
		}
	}
}

func checkRoundTrip(t *testing.T, s Setup, c Client, folder string) {
	image := func() testenv.Image {
		image := testenv.ReadImage(t, folder)
		image.ForgetTime(strings.TrimPrefix(s.File(c), folder+"/"))
		image.ForgetTime(".git/info/exclude")
		return image
	}
	before := image()
	assert.Equal(t, "at first", assert.Must(s.State(c))(t), Absent)
	change := assert.Must(s.Install(t.Context(), c))(t)
	assert.Equal(t, "git would commit a new file", change.Created && s.IsShared(t.Context(), c), false)
	assert.Equal(t, "once installed", assert.Must(s.State(c))(t), Installed)
	assert.Equal(t, "a repeat changes it", assert.Must(s.Install(t.Context(), c))(t).Changed, false)

	s.Snap = "/elsewhere/snap"
	assert.Equal(t, "once snap has moved", assert.Must(s.State(c))(t), Outdated)
	assert.Must(s.Install(t.Context(), c))(t)
	assert.Equal(t, "the old path is left", strings.Contains(testenv.ReadFile(t, s.File(c)), "my tools"), false)

	assert.Must(s.Remove(c))(t)
	assert.Equal(t, c.Name+"'s differences", before.Differences(image()), "")
}

func TestLaterSettingsOutlastTheHooks(t *testing.T) {
	s, c := newSetup(t), Clients()[0]
	assert.Must(s.Install(t.Context(), c))(t)
	testenv.WriteFile(t, s.File(c), strings.Replace(testenv.ReadFile(t, s.File(c)), "{", "{\n  \"model\": \"mine\",", 1))
	assert.Must(s.Remove(c))(t)
	assert.Equal(t, "the file", testenv.ReadFile(t, s.File(c)), "{\n  \"model\": \"mine\"\n}\n")
}

func TestASymlinkToSettingsStaysOne(t *testing.T) {
	s, c := newSetup(t), Clients()[0]
	testenv.WriteFile(t, s.Root+"/.claude/real.json", "{}")
	assert.NoError(t, os.Symlink("real.json", s.File(c)))
	assert.Must(s.Install(t.Context(), c))(t)
	assert.Equal(t, "the link", assert.Must(os.Readlink(s.File(c)))(t), "real.json")
	assert.Equal(t, "the state", assert.Must(s.State(c))(t), Installed)
}

func TestAFileThatCannotBeEditedIsLeftAndNamed(t *testing.T) {
	for _, c := range Clients() {
		for _, text := range []string{`{"hooks": `, `{"hooks": []}`, "[]"} {
			s := newSetup(t)
			testenv.WriteFile(t, s.File(c), text)
			_, err := s.Install(t.Context(), c)
			assert.Refused(t, err, fault.ErrInvalid)
			assert.Equal(t, "the error names it", strings.Contains(err.Error(), s.File(c)), true)
			assert.Equal(t, "the file", testenv.ReadFile(t, s.File(c)), text)
		}
	}
}
