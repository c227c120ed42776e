package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/snap/snap/test/assert"
)

// ExFAT returns the root of an empty exFAT filesystem of 64 MiB, which lasts as long as
// the test. It folds case, and has coarse times and no ctime, modes or links.
//
// It needs exfat-fuse and exfatprogs as [Need] does, and root for the loop device.
// In CI an ordinary user gets that through sudo.
func ExFAT(t testing.TB) string {
	t.Helper()
	var asRoot []string
	if os.Geteuid() != 0 {
		if os.Getenv("CI") != "true" {
			t.Skip("only root can set up a loop device")
		}
		asRoot = []string{Need(t, "sudo"), "-n"}
	}
	run := func(program string, args ...string) string {
		t.Helper()
		line := slices.Concat(asRoot, []string{program}, args)
		out, err := exec.Command(line[0], line[1:]...).CombinedOutput()
		if err != nil {
			t.Fatalf("%q: %v\n%s", line, err, out)
		}
		return strings.TrimSpace(string(out))
	}
	mkfs := needAdmin(t, "mkfs.exfat")
	losetup := needAdmin(t, "losetup")
	mount := needAdmin(t, "mount.exfat-fuse")
	if _, err := os.Stat("/dev/loop-control"); err != nil {
		lacks(t, "there are no loop devices")
	}

	root := RealTempDir(t)
	image := filepath.Join(t.TempDir(), "image")
	assert.NoError(t, os.WriteFile(image, nil, 0o600))
	assert.NoError(t, os.Truncate(image, 64<<20))
	run(mkfs, image)
	device := run(losetup, "--find", "--show", image)
	t.Cleanup(func() { run(losetup, "--detach", device) })
	run(mount, "-o", fmt.Sprintf("uid=%d,gid=%d", os.Geteuid(), os.Getegid()), device, root)
	t.Cleanup(func() { run("umount", "--lazy", root) })
	return root
}

// needAdmin is [Need] for a program in /usr/sbin, which is not on an ordinary user's PATH.
func needAdmin(t testing.TB, program string) string {
	t.Helper()
	if path, err := exec.LookPath(filepath.Join("/usr/sbin", program)); err == nil {
		return path
	}
	return Need(t, program)
}
