package cli

import "testing"

func TestALimitOnFindingRenamesIsStated(t *testing.T) {
	const limit = "no file over 64 MiB"
	sh := newShell(t)
	sh.must(`truncate -s 65M big; snap commit -q; snap label -q idea; mv big moved; echo more >> moved`)
	sh.exits(0, `snap status`, limit)
	sh.exits(0, `snap commit -q; snap diff --stat idea main`, limit)
	sh.exits(4, `snap switch -q idea; echo other >> big; snap commit -q; snap merge idea main`, limit)
	sh.exits(4, `snap fs merge idea main`, `"rename_limits":["some renames`)
}
