package cli

import (
	"testing"

	"github.com/snap/snap/test/testenv"
)

func TestAMountNeverServesWrongBytes(t *testing.T) {
	sh := newMountShell(t)
	sh.must(`head -c 600000 /dev/urandom > large; snap commit -qm large
		pack=$(ls -S $SNAP_HOME/stores/*/packs/*.pack | head -1); chmod u+w $pack; printf damage | dd of=$pack bs=1 seek=300000 conv=notrunc
		snap mount -q main $M`)
	sh.exits(1, `cat $M/large > ../out`, "Input/output error")
	sh.exits(1, `cp $M/large ../out`, "Input/output error")
	sh.must(`snap fsck -q --repair || true; cmp large $M/large; snap unmount -q $M`)
}

func TestAMountThatFillsTheDiskCanBeEmptied(t *testing.T) {
	if !testenv.MayMount(t) {
		return
	}
	sh := newMountShell(t)
	sh.environ = append(sh.environ, "SNAP_HOME="+sh.root+"/disk/home")
	sh.must(`mkdir ../disk; mount -t tmpfs -o size=4m tmpfs ../disk`)
	defer sh.must(`umount -l ../disk`)
	const fill = `fill() { ! dd if=/dev/urandom of=$M/$1 bs=4k 2> /dev/null; }; `
	sh.must(`rm -r .snap; snap init -q; snap commit -qm first; snap mount -q main $M; echo kept > $M/work`)

	sh.must(fill + `fill a.o; for i in $(seq 3000); do true > $M/empty.$i.o || break; done 2> /dev/null; test $i -lt 3000
		rm $M/a.o; until echo x > $M/x.o; do sleep 0.05; done; fill a.o; truncate -s 0 $M/a.o; echo x > $M/y.o`)

	sh.exits(1, fill+`fill large; snap unmount $M`, "no room", "still staged")
	sh.must(`snap mount -q main $M; rm $M/large`)
	sh.until(`test $(stat -f -c %a ../disk) -gt 500`)

	sh.exits(0, fill+`fill a.o; snap unmount --discard $M`, "saved as", "a.o")
	sh.prints(`snap cat $(snap reflog --unlabelled -n 1 | cut -c1-12):work`, "kept\n")
}

func TestAPushDoesNotUndoWhatWasDoneToItsLabelMeanwhile(t *testing.T) {
	for _, meanwhile := range []string{"snap reset -q idea idea~1", "snap label -qD idea"} {
		sh := newMountShell(t)
		sh.exits(125, `echo bad > bad; snap commit -qm bad; snap label -q idea; mkdir ../gate; G=$PWD/../gate
			snap exec --fs idea --push --allow-write $G -- sh -c "touch $G/began new; until test -e $G/go; do sleep 0.05; done" &
			until test -e $G/began; do sleep 0.05; done; `+meanwhile+`; touch $G/go; wait $!`, "reset or deleted", "snap merge")
		sh.exits(1, `snap cat idea:bad`)
	}
}

func TestAWorkingDirectoryLeavesAMountInsideItAlone(t *testing.T) {
	sh := newMountShell(t)
	sh.prints(`mkdir fork; snap commit -qm hollow; snap mount -q --detach main fork; echo work > fork/new; touch fork/a.o
		snap status -s; snap restore -q .; cat fork/new; snap status -s --ignored | grep -c fork`, "work\n1\n")
	sh.exits(0, `snap unmount fork; echo plain > fork/file; snap status -s`, "fork/file")
}

func TestAReadOnlyMountRefusesSnapToo(t *testing.T) {
	sh := newMountShell(t)
	sh.must(`echo 9 >> f; snap commit -qm second; snap mount -q --read-only main $M`)
	for _, command := range []string{"reset main~1", "revert", "kv set a b", "commit --allow-empty"} {
		sh.exits(1, `snap -C $M `+command, "read-only")
	}
	sh.prints(`snap -C $M status -s; snap -C $M log --oneline | wc -l; snap unmount -q $M`, "2\n")
}

func TestTheHintForAStoppedMountBringsItBack(t *testing.T) {
	for _, move := range []string{"switch -c idea", "switch --detach main"} {
		sh := newMountShell(t)
		sh.must(`snap mount -q main $M; snap -C $M ` + move + `; echo work > $M/new; kill -9 $(snap mount --json | sed 's/.*"pid":\([0-9]*\).*/\1/')`)
		sh.until(`snap mount | grep stopped`)
		sh.exits(0, `git-snap mount`, "`git snap --store ")
		sh.exits(0, "cd ..; $(snap -C $M status 2>&1 | grep hint | cut -d'`' -f2); cat $M/new; snap unmount -q $M", "changes are back", "work")
	}
}

func TestSetgidIsInheritedInAMount(t *testing.T) {
	newMountShell(t).must(`snap mount -q main $M; mkdir $M/d; chmod g+s $M/d; mkdir $M/d/e; test -g $M/d/e; snap unmount -q $M`)
}
