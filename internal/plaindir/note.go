package plaindir

import (
	"strings"

	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
)

// note records the trees that the directory has files of. Without it an update has only to look harder, so a failure is let pass.
func (d Dir) note(ids ...objects.ID) {
	lines := []string{workdir.Identity(d.Files.Root)}
	for _, id := range ids {
		lines = append(lines, id.String())
	}
	_ = d.Home.NoteCheckout(d.Files.Root, []byte(strings.Join(lines, "\n")))
}

// noted returns nothing if the note is of another directory that was at the same path.
func (d Dir) noted() (ids []objects.ID) {
	lines := strings.Split(string(d.Home.CheckoutNote(d.Files.Root)), "\n")
	if lines[0] != workdir.Identity(d.Files.Root) {
		return nil
	}
	for _, line := range lines[1:] {
		id, err := objects.ParseID(line)
		if err != nil {
			return nil
		}
		ids = append(ids, id)
	}
	return ids
}
