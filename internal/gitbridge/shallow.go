package gitbridge

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

// shallowFile lists the commits whose parents are cut off. git has no command that reads or changes it.
func (r *Repository) shallowFile() string { return filepath.Join(r.commonDir, "shallow") }

// shallow returns the commits whose parents git regards as cut off.
func (r *Repository) shallow() ([]Hash, error) {
	text, err := os.ReadFile(r.shallowFile())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var commits []Hash
	for _, line := range lines(text) {
		commits = append(commits, ParseHash(line))
	}
	return commits, err
}

// editShallow adds some commits to the shallow ones, and takes out those for which isJoined holds.
func (r *Repository) editShallow(cut []Hash, isJoined func(Hash) bool) error {
	before, err := r.shallow()
	if err != nil {
		return err
	}
	all := append(slices.DeleteFunc(slices.Clone(before), isJoined), cut...)
	if slices.Equal(all, before) {
		return nil
	}
	if len(all) == 0 {
		return r.Disk.Remove(r.shallowFile())
	}
	plumbing.HashesSort(all)
	var text strings.Builder
	for _, id := range slices.Compact(all) {
		fmt.Fprintln(&text, id)
	}
	if err := r.Disk.WriteFile(r.shallowFile(), []byte(text.String())); err != nil {
		return err
	}
	return r.share(r.shallowFile())
}
