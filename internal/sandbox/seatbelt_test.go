package sandbox

import (
	"slices"
	"strings"
	"testing"
)

func TestSeatbeltProfile(t *testing.T) {
	const odd = "/w \"quoted\") \\\nline"
	got := seatbelt(Policy{
		Own: []string{odd}, Write: []string{"/u"}, Read: []string{"/usr"},
		Hidden: []string{"/u/store"}, ReadOnly: []string{"/u/config"}, RestrictReads: true, NoNetwork: true,
	})
	want := []string{"-D", "P0=/usr", "-D", "P1=/u", "-D", "P2=/u/config", "-D", "P3=/u/store", "-D", "P4=" + odd, "-p", `(version 1)
(allow default)
(deny file-write*)
(deny file-read-data)
(allow file-read-data (literal "/"))
(allow file-read-data (subpath (param "P0")))
(allow file-read-data file-write-data (subpath "/dev/fd") (regex #"^/dev/ttys[0-9]+$"))
(allow file-read-data file-write* (subpath (param "P1")))
(deny file-write* (subpath (param "P2")))
(deny file-read-data file-write* (subpath (param "P3")))
(deny file-write-unlink (literal (param "P1")))
(allow file-read-data file-write* (subpath (param "P4")))
(deny network*)`}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	if open := strings.Join(seatbelt(Policy{}), " "); strings.Contains(open, "network") || strings.Contains(open, "deny file-read") {
		t.Errorf("the default profile limits reads or the network:\n%s", open)
	}
}
