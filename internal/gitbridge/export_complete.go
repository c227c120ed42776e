package gitbridge

import (
	"strings"

	"github.com/snap/snap/internal/gitcli"
)

// IsComplete reports whether Dest, once flushed, has all that tips lead to. An export takes an object
// that Dest holds to have its parts, and a fetch that was cut off can leave one that does not.
func (ex *Exporter) IsComplete(tips []Hash) (bool, error) {
	if !ex.leanedOnDest {
		return true, nil
	}
	var input strings.Builder
	for _, tip := range tips {
		input.WriteString(tip.String() + "\n")
	}
	_, err := ex.Dest.local().Run(ex.Dest.ctx, strings.NewReader(input.String()), "rev-list", "--objects", "--quiet", "--stdin", "--not", "--all")
	if gitcli.ExitedWith(err, 128) {
		return false, nil
	}
	return err == nil, err
}

// Distrust has later exports look for every part of each commit that no ref of Dest leads to.
func (ex *Exporter) Distrust() error {
	out, err := ex.Dest.run("", "rev-list", "--all")
	ex.DistrustAll()
	for _, line := range lines(out) {
		ex.sound[ParseHash(line)] = true
	}
	return err
}

// DistrustAll has later exports look for every part of every commit, and so go past where Dest's history is cut off.
func (ex *Exporter) DistrustAll() {
	ex.commits = nil
	ex.sound = map[Hash]bool{}
}

// Unshallow tells Dest which of its commits have their parents now. It follows [Exporter.DistrustAll], an export and a flush.
func (ex *Exporter) Unshallow() error {
	return ex.Dest.editShallow(nil, func(commit Hash) bool { return ex.sound[commit] })
}
