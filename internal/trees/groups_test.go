package trees_test

import (
	"fmt"
	"testing"

	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/test/assert"
)

func TestGroupsKeepAsMuchDetailAsFits(t *testing.T) {
	paths := []string{"lib/b/2", "lib.txt", "lib/a/1", "lib/b/1", "deep/er/file"}
	for limit, want := range map[int]string{
		1: "[{deep/er/file 1} {lib.txt 1} {lib 3}]",
		4: "[{deep/er/file 1} {lib.txt 1} {lib/a/1 1} {lib/b 2}]",
		5: "[{deep/er/file 1} {lib.txt 1} {lib/a/1 1} {lib/b/1 1} {lib/b/2 1}]",
	} {
		assert.Equal(t, fmt.Sprint("at most ", limit), fmt.Sprint(trees.Groups(paths, limit)), want)
	}
	assert.Equal(t, "the first path given", paths[0], "lib/b/2")
	assert.Equal(t, "groups of nothing", len(trees.Groups(nil, 5)), 0)
}
