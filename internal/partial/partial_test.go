package partial

import (
	"fmt"
	"testing"

	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

func TestAHeldFileIsLeftOutThoughTheBaseLacksItsFolder(t *testing.T) {
	root := t.TempDir()
	testenv.WriteFile(t, root+"/new/deep/held", "secret")
	testenv.WriteFile(t, root+"/new/other", "text")
	f := Files{Dir: &workdir.Dir{Root: root}, Held: []string{"new/deep/held"}}
	paths := assert.Must(f.present(objects.NewOverlay(nil), objects.EmptySnapshot()))(t)
	assert.Equal(t, "the paths to capture", fmt.Sprint(paths), "[new/other]")
}
