package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

const (
	readRights = ll.AccessFSExecute | ll.AccessFSReadFile | ll.AccessFSReadDir
	// fileRights are those that a rule may give to something other than a folder.
	fileRights = ll.AccessFSExecute | ll.AccessFSReadFile | ll.AccessFSWriteFile | ll.AccessFSTruncate |
		ll.AccessFSIoctlDev | ll.AccessFSResolveUnix
	// writeRights leave out making devices, with which root could write the disk itself.
	writeRights = (ll.AccessFSResolveUnix<<1 - 1) &^ (ll.AccessFSMakeChar | ll.AccessFSMakeBlock)
)

// features is what each version of Landlock added, and what goes unchecked before it.
var features = [...]struct {
	abi             int
	fs, net, scoped uint64
	unchecked       string
}{
	{abi: 1, fs: ll.AccessFSMakeSym<<1 - 1},
	{abi: 2, fs: ll.AccessFSRefer},
	{abi: 3, fs: ll.AccessFSTruncate, unchecked: "truncating any file, the store's too"},
	{abi: 4, net: ll.AccessNetBindTCP | ll.AccessNetConnectTCP, unchecked: "TCP"},
	{abi: 5, fs: ll.AccessFSIoctlDev, unchecked: "ioctl on devices"},
	{abi: 6, scoped: ll.ScopeSignal | ll.ScopeAbstractUnixSocket, unchecked: "signals to other programs, abstract Unix sockets"},
	{abi: 9, fs: ll.AccessFSResolveUnix, unchecked: "connecting to Unix sockets"},
	{abi: 10, net: ll.AccessNetBindUDP | ll.AccessNetConnectSendUDP, unchecked: "UDP"},
}

// Sandbox is a policy that is ready to be applied.
type Sandbox struct {
	// Notes say where the sandbox will differ from the policy.
	Notes []string
	// Remarks are notes that hold for every run on this kernel, and leave no file open to a direct write.
	Remarks []string

	ruleset int
	handled uint64
}

// New prepares p. Close frees the result.
func New(p Policy) (*Sandbox, error) {
	abi, err := ll.LandlockGetABIVersion()
	if err != nil {
		return nil, fmt.Errorf("%w: Landlock is missing or turned off (%w)", ErrUnavailable, err)
	}
	return newAt(abi, p)
}

func newAt(abi int, p Policy) (*Sandbox, error) {
	p, notes, err := p.resolve()
	if err != nil {
		return nil, err
	}
	attr, gaps, remarks := abilities(abi, p.NoNetwork)
	s := &Sandbox{Notes: append(notes, gaps...), Remarks: remarks, handled: attr.HandledAccessFS}
	if s.ruleset, err = ll.LandlockCreateRuleset(&attr, 0); err != nil {
		return nil, fmt.Errorf("%w: Landlock refused a rule set (%w)", ErrUnavailable, err)
	}
	if err := s.addRules(p); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Close frees the rules. A program that has started stays bound by them.
func (s *Sandbox) Close() error { return unix.Close(s.ruleset) }

// abilities returns all that a version of Landlock can deny, and words what it cannot.
func abilities(abi int, noNetwork bool) (attr ll.RulesetAttr, notes, remarks []string) {
	var open, openNetwork []string
	for _, f := range features {
		switch {
		case f.net != 0 && !noNetwork:
		case f.abi <= abi:
			attr.HandledAccessFS |= f.fs
			attr.HandledAccessNet |= f.net
			attr.Scoped |= f.scoped
		case f.net != 0:
			openNetwork = append(openNetwork, f.unchecked)
		case f.fs == ll.AccessFSRefer:
			notes = append(notes, "this kernel's Landlock denies every rename and hard link from one folder to another")
		default:
			open = append(open, f.unchecked)
		}
	}
	partly := fmt.Sprintf("only part of the sandbox is enforced: Landlock %d does not stop %s", abi, strings.Join(open, ", "))
	if attr.HandledAccessFS&ll.AccessFSTruncate == 0 {
		notes = append(notes, partly)
	} else if len(open) > 0 {
		remarks = []string{partly}
	}
	if noNetwork {
		openNetwork = append(openNetwork, "Multipath TCP, ICMP and other protocols, or listening on a port that the kernel picks")
		notes = append(notes, fmt.Sprintf("only part of the network is closed: Landlock %d does not stop %s", abi, strings.Join(openNetwork, ", ")))
	}
	return attr, notes, remarks
}

func (s *Sandbox) addRules(p Policy) error {
	for _, path := range p.Own {
		if err := s.grant(path, writeRights); err != nil {
			return err
		}
	}
	for _, path := range p.Write {
		held := beneath(p.protected(), path)
		if err := s.grantAround(path, writeRights, held); err != nil {
			return err
		}
		if len(held) > 0 {
			s.Notes = append(s.Notes, fmt.Sprintf("%s holds %s, so nothing can be added or removed in the folders that lead from one to the other", path, held[0]))
		}
	}
	if !p.RestrictReads {
		p.Read = []string{"/"}
	}
	for _, path := range slices.Concat(p.Read, p.Write) {
		// Many programs list the folders above them. The price is that hidden names show.
		if err := s.grant(path, ll.AccessFSReadDir); err != nil {
			return err
		}
		if err := s.grantAround(path, readRights, beneath(p.Hidden, path)); err != nil {
			return err
		}
	}
	for _, f := range p.Streams {
		if err := s.grantStream(int(f.Fd())); err != nil {
			return err
		}
	}
	return nil
}

// grantAround grants all of path but the exceptions beneath it. Landlock has no
// rule that denies, so each of their siblings, and their parents', gets its own.
func (s *Sandbox) grantAround(path string, rights uint64, except []string) error {
	if len(except) == 0 {
		return s.grant(path, rights)
	}
	if slices.Contains(except, path) {
		return nil
	}
	children := map[string]bool{}
	entries, _ := os.ReadDir(path) // What cannot be listed is not granted.
	for _, entry := range entries {
		children[entry.Name()] = true
	}
	for _, e := range except {
		name, _, _ := strings.Cut(strings.TrimPrefix(e[len(path):], "/"), "/")
		children[name] = true
	}
	for name := range children {
		child := filepath.Join(path, name)
		if err := s.grantAround(child, rights, beneath(except, child)); err != nil {
			return err
		}
	}
	return nil
}

// grant never follows a symlink: its target gets what its own place gives it.
func (s *Sandbox) grant(path string, rights uint64) error {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil // What snap cannot reach, the program could not either.
	}
	defer unix.Close(fd) //nolint:errcheck // Nothing was written.
	if err := s.grantOpen(fd, rights, true); err != nil {
		return fmt.Errorf("cannot allow %s in the sandbox: %w", path, err)
	}
	return nil
}

func (s *Sandbox) grantStream(fd int) error {
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	if err != nil {
		return err
	}
	rights := uint64(ll.AccessFSReadFile)
	if flags&unix.O_ACCMODE != unix.O_RDONLY {
		rights |= ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSIoctlDev
	}
	return s.grantOpen(fd, rights, false)
}

func (s *Sandbox) grantOpen(fd int, rights uint64, folderToo bool) error {
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil {
		return nil // such as a mount whose server has gone
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		rights &= fileRights
	} else if !folderToo {
		return nil
	}
	rights &= s.handled
	if rights == 0 {
		return nil
	}
	err := ll.LandlockAddPathBeneathRule(s.ruleset, &ll.PathBeneathAttr{AllowedAccess: rights, ParentFd: fd}, 0)
	if errors.Is(err, unix.EBADFD) {
		return nil // Pipes and sockets take no rule, and need none.
	}
	return err
}
