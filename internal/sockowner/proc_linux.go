package sockowner

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
)

// The columns of /proc/net/tcp.
const (
	localColumn  = 1
	remoteColumn = 2
	uidColumn    = 7
	inodeColumn  = 9
)

// searchProcTables looks in the IPv6 table for an IPv4 client too, since a dual-stack socket is listed there.
func searchProcTables(c connection) (socket, error) {
	if c.client.Addr().Is4() {
		found, err := searchProcTable("/proc/net/tcp", procSpelling(c.client), procSpelling(c.server))
		if err != nil || found.inode != 0 {
			return found, err
		}
	}
	found, err := searchProcTable("/proc/net/tcp6", procSpelling(asIPv6(c.client)), procSpelling(asIPv6(c.server)))
	if errors.Is(err, fs.ErrNotExist) && c.client.Addr().Is4() {
		return socket{}, nil // The kernel has no IPv6.
	}
	return found, err
}

func searchProcTable(path, local, remote string) (socket, error) {
	file, err := os.Open(path)
	if err != nil {
		return socket{}, err
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	for lines.Scan() {
		row := strings.Fields(lines.Text())
		if len(row) <= inodeColumn || row[localColumn] != local || row[remoteColumn] != remote {
			continue
		}
		uid, uidErr := strconv.ParseUint(row[uidColumn], 10, 32)
		inode, inodeErr := strconv.ParseUint(row[inodeColumn], 10, 64)
		return socket{uid: uint32(uid), inode: inode}, errors.Join(uidErr, inodeErr)
	}
	return socket{}, lines.Err()
}

func asIPv6(address netip.AddrPort) netip.AddrPort {
	return netip.AddrPortFrom(netip.AddrFrom16(address.Addr().As16()), address.Port())
}

// procSpelling writes an address as the tables do: in hex, as 32-bit words in the machine's byte order.
func procSpelling(address netip.AddrPort) string {
	var text []byte
	for word := range slices.Chunk(address.Addr().AsSlice(), 4) {
		text = fmt.Appendf(text, "%08X", binary.NativeEndian.Uint32(word))
	}
	return fmt.Sprintf("%s:%04X", text, address.Port())
}
