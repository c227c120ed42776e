package cli

import "testing"

func TestAConflictWithoutMarkersStopsACommit(t *testing.T) {
	for name, enter := range map[string]string{"directory": "", "mount": "cd $M; "} {
		t.Run(name, func(t *testing.T) {
			sh := newMountShell(t)
			sh.must(`snap switch -qc idea; printf '\0theirs' > m.bin; snap commit -q; snap switch -q main; printf '\0ours' > m.bin; snap commit -q`)
			if enter != "" {
				sh.must(`snap mount -q main $M`)
				defer sh.must(`snap unmount -q $M`)
			}
			sh.exits(4, enter+`snap merge idea`, "CONFLICT (binary): m.bin", "snap resolve --ours PATH")
			sh.exits(4, enter+`snap commit`, `conflicts remain in "m.bin"`, "snap resolve --theirs PATH")
			sh.exits(1, enter+`snap commit m.bin`, "whole")
			sh.exits(2, enter+`snap resolve m.bin`, "--ours, --theirs or --keep")
			sh.exits(2, enter+`snap resolve --ours`, "name a path")
			sh.prints(enter+`snap checkout -q --ours m.bin; tail -c +2 m.bin`, "ours")
			sh.prints(enter+`snap resolve -q --theirs m.bin; tail -c +2 m.bin`, "theirs")
			sh.prints(enter+`snap resolve -q --ours m.bin 2>/dev/null; snap commit -q; snap cat main:m.bin | tail -c +2`, "ours")
			sh.exits(0, enter+`snap merge idea`, "Already up to date")
		})
	}
}
