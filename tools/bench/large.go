package main

import (
	"fmt"

	"github.com/dustin/go-humanize"
)

const (
	bigHome = "export SNAP_HOME=$SCRATCH/big-home\n"
	// mountBig mounts a new label, and picks a byte of $FILE that no earlier run changed, since a repeat would cost nothing.
	mountBig = `echo >> rounds; round=$(wc -l < rounds); echo $(($(wc -c < big/$FILE) / 2 + round)) > at
dd if=big/$FILE of=byte bs=1 skip=$(cat at) count=1 status=none; LC_ALL=C tr '\0-\377' '\1-\377\0' < byte > other
echo edit-$round > label; $SNAP -C big label -q edit-$round main; $SNAP -C big mount -q edit-$round ../mnt
$SNAP mount --json | sed 's/.*"pid":\([0-9]*\).*/\1/' > pid`
	readByte   = "dd if=mnt/$FILE of=out bs=1 skip=$(cat at) count=1 status=none"
	changeByte = "dd if=other of=mnt/$FILE bs=1 seek=$(cat at) conv=notrunc status=none; $SNAP -C mnt commit -q"
	wasChanged = "$SNAP unmount -q mnt; $SNAP -C big mount -q $(cat label) ../mnt\n" + readByte + "; $SNAP unmount -q mnt; cmp out other"
	storeSize  = "$(du -sb big-home/stores | cut -f1)"
)

const (
	gibibyte      = "[ -f gib.whole ] || head -c 1G /dev/urandom > gib.whole; mkdir -p gib; cp gib.whole gib/file\n"
	newGibStore   = "rm -rf gib.store gib/.snap; $SNAP init -q gib --store gib.store\n"
	commitGib     = "$SNAP -C gib commit -q\n"
	snapHasGib    = "$SNAP -C gib cat HEAD:file | cmp - gib/file"
	backUpGib     = "(cd gib; restic backup -q file)\n"
	resticHasGib  = "restic dump latest /file | cmp - gib/file"
	insertOneByte = `echo >> insertions; at=$(($(wc -l < insertions) * 100000007 % 1000000000))
{ head -c $at gib.whole; printf x; tail -c +$((at + 1)) gib.whole; } > gib/file`
)

func growthOf(path, script string) string {
	return "was=$(" + sizeOf(path) + ")\n" + script + "echo $(($(" + sizeOf(path) + ") - was))"
}

var gibibyteCases = []benchmark{
	{name: "First commit of a 1 GiB file", charted: true, setUp: gibibyte, contenders: []contender{
		{name: "snap", before: newGibStore + "cat gib/file > /dev/null", run: commitGib, check: snapHasGib},
		{name: "restic", before: newRestic + "cat gib/file > /dev/null", run: backUpGib, check: resticHasGib},
	}},
	{
		name: "Growth after inserting one byte in it", bytes: true, charted: true,
		setUp: gibibyte + newGibStore + commitGib + newRestic + backUpGib, tearDown: `rm -rf gib gib.* "$RESTIC_REPOSITORY"`,
		contenders: []contender{
			{name: "snap", before: insertOneByte, run: growthOf("gib.store", commitGib), check: snapHasGib},
			{name: "restic", run: growthOf(`"$RESTIC_REPOSITORY"`, backUpGib), check: resticHasGib},
		},
	},
}

// largeCases share one file and its store.
func largeCases(bytes uint64) []benchmark {
	size := humanize.IBytes(bytes)
	file := bigHome + fmt.Sprintf("[ -d big ] || { mkdir big; head -c %d /dev/urandom > big/file; }\n", bytes)
	stored := file + "[ -f big/small ] || head -c 1M /dev/urandom > big/small; $SNAP init -q big; $SNAP -C big commit -q --allow-empty"
	inMount := func(name, run, check string) benchmark {
		b := benchmark{name: name, bytes: true, setUp: stored}
		for _, f := range [...][2]string{{"small", "1 MiB"}, {"file", size}} {
			env := bigHome + "export FILE=" + f[0] + "\n"
			b.contenders = append(b.contenders, contender{name: "snap, a file of " + f[1], before: env + mountBig, run: env + run, check: env + check})
		}
		return b
	}
	growth := inMount("One byte in a mount: store growth to change and commit it", "was="+storeSize+"; "+changeByte+"; echo $(("+storeSize+" - was))", wasChanged)
	growth.tearDown = "rm -rf big big-home"
	return []benchmark{
		{name: "A " + size + " random file", setUp: file, tearDown: "rm -rf big-out", contenders: []contender{
			{
				name:   "snap commit",
				before: bigHome + "rm -rf big-home big-out big/.snap; $SNAP init -q big",
				run:    bigHome + "$SNAP -C big commit -q",
			},
			{
				name:  "snap checkout",
				run:   bigHome + "$SNAP -C big checkout -q main $SCRATCH/big-out",
				check: "cmp big/file big-out/file",
			},
			{
				name:   "cp and sync",
				before: "rm -rf big-out",
				run:    "cp big/file big-out; sync big-out",
				check:  "cmp big/file big-out",
			},
		}},
		inMount("One byte in a mount: bytes moved to read it", "$BENCH moved $(cat pid) '"+readByte+"'", "$SNAP unmount -q mnt; cmp out byte"),
		inMount("One byte in a mount: bytes moved to change and commit it", "$BENCH moved $(cat pid) '"+changeByte+"'", wasChanged),
		growth,
	}
}
