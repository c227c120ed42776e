package worktree

import (
	"slices"
	"strings"

	"github.com/snap/snap/internal/fault"
)

// ReportGitTrouble warns once that git's files cannot be used, and remembers it across commands. asker is one word
// for the part of snap that met the trouble. It calls again with nil when all is well, so that the next trouble is news.
// One damaged file fails many questions, so nothing is said while another asker's trouble lasts.
func (d *Dir) ReportGitTrouble(asker string, trouble error) {
	file := d.folder.GitTrouble()
	told, _ := ReadPaths(file) // If it is lost, the warning comes again.
	others := slices.DeleteFunc(slices.Clone(told), func(entry string) bool { return strings.HasPrefix(entry, asker+" ") })
	if trouble == nil {
		_ = WritePaths(d.folder.Disk, file, others)
		return
	}
	entry := asker + " " + strings.ReplaceAll(trouble.Error(), "\x00", "")
	if slices.Contains(told, entry) {
		return
	}
	if len(others) == 0 {
		d.Ledger.Report.Suggest(fault.NextStep(trouble), "snap carries on with what git last told it, since %v", trouble)
	}
	_ = WritePaths(d.folder.Disk, file, append(others, entry))
}
