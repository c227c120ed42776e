package cli

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/snap/snap/test/testenv"
)

func newMountShell(t *testing.T) *shell {
	testenv.Need(t, "fusermount3")
	sh := newShell(t)
	t.Cleanup(func() {
		for _, dir := range sh.kernelMounts() {
			t.Errorf("%s is still mounted", dir)
			_ = exec.Command("fusermount3", "-uz", dir).Run() // The test has failed already.
		}
	})
	return sh
}

func (sh *shell) kernelMounts() (dirs []string) {
	table, err := os.ReadFile("/proc/self/mounts")
	if err != nil {
		sh.Fatal(err)
	}
	for line := range strings.Lines(string(table)) {
		if dir := strings.Fields(line)[1]; strings.HasPrefix(dir, sh.root) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func TestAMountHoldsNoneOfItsCallersFiles(t *testing.T) {
	testenv.Need(t, "flock")
	newMountShell(t).must(`(flock 9; snap mount -q main $M) 9> ../lock; flock -n ../lock true || held=yes; snap unmount -q $M; test -z "$held"`)
}

func TestCommandsWorkInsideAMount(t *testing.T) {
	if !testenv.AsUser(t) {
		return
	}
	sh := newMountShell(t)
	sh.exits(0, `snap mount main $M; snap mount`, "Mounted main", "main  mounted")
	sh.prints(`cd $M; sed -i 1s/1/one/ f; mkdir d; echo new > d/g; touch a.o; sync f; snap status -s; snap log --oneline | wc -l`, "A  d/g\nM  f\n1\n")
	sh.exits(0, `cd $M/d; snap diff; snap commit -m second`, "+one")
	sh.prints(`snap pull -q; head -1 f; sed -i 8s/8/eight/ f; snap commit -qm third`, "one\n")
	sh.exits(3, `cd $M; sed -i 4s/4/four/ f; snap commit -m stale`, "snap pull")
	sh.prints(`cd $M; snap pull -q 2>/dev/null; snap commit -qm fourth; xargs < f`, "one 2 3 four 5 6 7 eight\n")
	sh.prints(`cd $M; snap exec -q --run r -- sh -c 'rm d/g; echo 9 >> f'; snap revert -q --run r; cat d/g; wc -l < f`, "new\n8\n")
	sh.prints(`cd $M; snap switch -qc side main~4; echo s > s; snap commit -qm side; snap merge -q main; snap push -q --label main; head -1 f; snap cat main:s`, "one\ns\n")
	sh.prints(`cd $M; snap reset -q HEAD^1~1; ls; head -1 f; snap status -s`, "a.o\nd\nf\none\n")
	sh.exits(1, `cd $M; snap unmount $M`, "in use", "leave the folder")
	sh.must(`snap unmount --discard $M; test -z "$(snap mount)"`)
}

func TestUnmountLosesNothing(t *testing.T) {
	sh := newMountShell(t)
	var u struct {
		Saved   struct{ Commit string }
		LeftOut []string `json:"left_out"`
	}
	sh.decode(`snap mount -q main $M; echo work > $M/g; echo built > $M/a.o; mkdir $M/.git; echo ref > $M/.git/HEAD; snap unmount --json $M`, &u)
	if got := strings.Join(u.LeftOut, " "); !strings.Contains(got, "a.o") || !strings.Contains(got, ".git") {
		t.Errorf("left out: %q", u.LeftOut)
	}
	sh.prints(`snap cat `+u.Saved.Commit+`:g; snap log --oneline main | wc -l; ls -A $M`, "work\n1\n")
	sh.prints(`snap mount -q main $M; cat $M/a.o $M/.git/HEAD; snap unmount -q --discard $M`, "built\nref\n")
	sh.prints(`snap mount -q main $M; ls -A $M; snap unmount -q $M`, ".gitignore\nf\n")
}

func TestMountingAgainRecoversFromAKilledServer(t *testing.T) {
	sh := newMountShell(t)
	var m struct{ PID int }
	sh.decode(`snap mount --json main $M`, &m)
	sh.must(`echo closed > $M/g; mv $M/f $M/moved`)
	if err := syscall.Kill(m.PID, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	sh.until(`snap mount | grep stopped`)
	sh.exits(0, `snap mount main $M; cat $M/g; wc -l < $M/moved; test ! -e $M/f`, "its changes are back", "closed\n8\n")
	sh.exits(0, `snap unmount $M`, "saved as")
}

func TestKindsOfMount(t *testing.T) {
	sh := newMountShell(t)
	sh.exits(1, `snap mount -q --read-only main $M; cat $M/f; touch $M/x`, "8\n", "Read-only")
	sh.exits(1, `snap mount main $M`, "mounted already")
	sh.prints(`snap unmount -q $M; snap mount -q $(snap id) $M; touch $M/x; snap -C $M commit -q; snap unmount -q $M; snap ls main`, ".gitignore\nf\n")
	sh.exits(1, `snap mount typo $M`, "unknown revision")
	sh.exits(1, `snap mount main .`, "a mount would hide")
	sh.exits(1, `snap unmount .`, "not a snap mount")
	sh.exits(2, `snap mount main`)

	var out strings.Builder
	server := sh.command(`exec snap-main mount --foreground main $M`)
	server.Stdout, server.Stderr = &out, &out
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	sh.until(`test -e $M/f && echo work > $M/g`)
	if err := server.Process.Signal(syscall.SIGINT); err != nil || server.Wait() != nil || !strings.Contains(out.String(), "saved as") {
		t.Errorf("an interrupted server: %v, %v\n%s", err, server.ProcessState, &out)
	}
}

func TestExecInAPrivateMount(t *testing.T) {
	if !testenv.AsUser(t) {
		return
	}
	sh := newMountShell(t)
	var r struct {
		CA string `json:"ca_id"`
	}
	sh.decode(`echo local > f; snap exec -q --fs main --result ../r -- sh -c 'wc -l < f > n; touch a.o'; cat ../r`, &r)
	sh.prints(`snap cat `+r.CA+`:n; snap ls `+r.CA+`; snap ls main; snap status -s`, "8\n.gitignore\nf\nn\n.gitignore\nf\nM  f\n")
	sh.exits(0, `snap exec --fs main -- sh -c 'wc -l < f > n; touch a.o'`, "CA id "+r.CA, "dropped with the mount: a.o")
	sh.exits(2, `snap exec --fs main -- sh -c "echo x > $PWD/f"`, "Permission denied")
	sh.exits(7, `snap exec --fs main --push -- sh -c 'touch x; exit 7'`, "not pushed")
	sh.prints(`snap exec -q --fs main --push --no-ignore -- touch a.o; snap ls main`, ".gitignore\na.o\nf\n")
	sh.exits(125, `snap exec --fs main~1 --push -- true`, "needs a label")
	sh.exits(125, `snap exec --push -- true`, "needs --fs")
	sh.exits(125, `snap exec --fs typo -- true`, "unknown revision")
	sh.exits(127, `snap exec --fs main -- no-such-program`)
	sh.prints(`snap mount; ls $TMPDIR`, "")
}

// race runs each script with exec --fs main --push, all from one head, and returns their exit codes.
func (sh *shell) race(scripts ...string) []int {
	codes := make([]int, len(scripts))
	group := sync.WaitGroup{}
	sh.must(`mkdir ../gate`)
	for i, script := range scripts {
		group.Go(func() {
			_, codes[i] = sh.run(fmt.Sprintf(`G=$PWD/../gate; snap exec --fs main --push --allow-write $G --result ../result-%d -- sh -ec \
				"touch $G/%[1]d; until [ \$(ls $G | wc -l) = %d ]; do sleep 0.05; done; %s"`, i, len(scripts), script))
		})
	}
	group.Wait()
	return codes
}

func TestEightPushesAtOnceAllLand(t *testing.T) {
	sh := newMountShell(t)
	var edits []string
	for line := range 8 {
		edits = append(edits, fmt.Sprintf("sed -i %ds/^/x/ f", line+1))
	}
	if codes := sh.race(edits...); fmt.Sprint(codes) != "[0 0 0 0 0 0 0 0]" {
		t.Errorf("exit codes %v", codes)
	}
	sh.prints(`snap cat main:f | xargs`, "x1 x2 x3 x4 x5 x6 x7 x8\n")
}

func TestAConflictingPushKeepsItsResult(t *testing.T) {
	sh := newMountShell(t)
	codes := sh.race("echo 0 > f", "echo 1 > f")
	if codes[0]+codes[1] != 4 || codes[0]*codes[1] != 0 {
		t.Fatalf("exit codes %v", codes)
	}
	var r struct{ Commit string }
	loser := codes[1] / 4
	sh.decode(fmt.Sprint("cat ../result-", loser), &r)
	sh.prints(`snap cat main:f; snap cat `+r.Commit+`:f`, fmt.Sprintf("%d\n%d\n", 1-loser, loser))
}

func TestKillingExecSavesItsMountAndEndsIt(t *testing.T) {
	sh := newMountShell(t)
	cmd := sh.command(`exec snap exec --fs main --run doomed -- sh -c 'echo work > g; exec sleep 600'`)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	sh.until(`test -s $TMPDIR/snap-fs-*/g`)
	if err := cmd.Process.Kill(); err != nil || cmd.Wait() == nil {
		t.Fatal(err)
	}
	sh.until(`test -z "$(snap mount)" -a ! -e $TMPDIR/snap-fs-*`)
	sh.exits(0, `snap show --run doomed`, "interrupted", "+work")
}

func TestManyPrivateMountsOnOneThread(t *testing.T) {
	sh := newMountShell(t)
	sh.prints(`export GOMAXPROCS=1; seq 200 | xargs -P 4 -I X snap exec -q --fs main -- true; snap mount; ls $TMPDIR`, "")
}

func TestGoBuildsAndTestsInAMount(t *testing.T) {
	sh := newMountShell(t)
	goEnv := func(args ...string) string {
		out, err := exec.Command(testenv.Need(t, "go"), args...).Output()
		if err != nil {
			t.Fatal(err)
		}
		return strings.TrimSpace(string(out))
	}
	sh.environ = append(sh.environ, "GOFLAGS=-trimpath", "GOPROXY=off", "GOCACHE="+goEnv("env", "GOCACHE"),
		"MODULE="+goEnv("list", "-m", "-f", "{{.Dir}}", "github.com/spf13/pflag"))
	sh.must(`cp -R $MODULE/. .; chmod -R u+w .; snap commit -qm module; snap mount -q main $M`)
	defer sh.must(`snap unmount $M`)
	sh.exits(0, `cd $M; go build ./...; go test -vet=off -c -o flags.test; ./flags.test`, "PASS")
}
