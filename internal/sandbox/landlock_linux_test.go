package sandbox

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
)

func TestGapsAreNamed(t *testing.T) {
	for phrase, closedAt := range map[string]int{"rename": 2, "truncating": 3, "stop TCP": 4, "ioctl": 5, "signals": 6, "connecting to Unix": 9, "UDP": 10, "Multipath": 99} {
		for abi := 1; abi <= 11; abi++ {
			_, notes, remarks := abilities(abi, true)
			if strings.Contains(strings.Join(append(notes, remarks...), "\n"), phrase) != (abi < closedAt) {
				t.Errorf("Landlock %d is wrong about %q: %q and %q", abi, phrase, notes, remarks)
			}
			if (len(remarks) > 0) != (abi >= 3 && abi < 9) {
				t.Errorf("Landlock %d only remarks %q", abi, remarks)
			}
		}
	}
	if attr, notes, _ := abilities(9, false); attr.HandledAccessNet != 0 || len(notes) != 0 {
		t.Errorf("with the network open: %+v, %q", attr, notes)
	}
}

// The settings file here is reached through a symlink, as with a folder of dotfiles.
func TestEveryVersionProtectsPathsWithinAnAllowedOne(t *testing.T) {
	newest, err := ll.LandlockGetABIVersion()
	if err != nil && os.Getenv("CI") != "true" {
		t.Skip("this kernel lacks Landlock")
	}
	for abi := 1; abi <= max(newest, 1); abi++ {
		home := t.TempDir()
		run := func(s *Sandbox, script string) error {
			cmd := exec.Command("/bin/sh", "-ec", script)
			cmd.Dir = home
			wait, err := s.Start(cmd)
			if err != nil {
				t.Fatal(err)
			}
			return wait()
		}
		if err := run(nil, "mkdir store config dots free; touch store/f dots/f; ln -s ../dots config/snap; ln -s store alias"); err != nil {
			t.Fatal(err)
		}
		s, err := newAt(abi, Policy{Write: []string{home, os.DevNull}, Hidden: []string{home + "/store"}, ReadOnly: []string{home + "/config/snap/f"}})
		if err != nil {
			t.Fatal(err)
		}
		for script, allowed := range map[string]bool{
			"echo x > free/f": true, "cat config/snap/f": true, "ls . /": true,
			"cat store/f": false, "echo x > alias/f": false, "echo x > dots/f": false, "rm config/snap": false, "mv dots moved": false,
		} {
			if err := run(s, script); (err == nil) != allowed {
				t.Errorf("Landlock %d: %s: %v", abi, script, err)
			}
		}
		if err := os.WriteFile(filepath.Join(home, "store/f"), nil, 0o600); err != nil || s.Close() != nil {
			t.Errorf("the caller lost its rights: %v", err)
		}
	}
}
