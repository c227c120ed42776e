package sockowner

import (
	"context"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
)

// socket is what the kernel says of a client's socket. The zero value means that there is none.
type socket struct {
	uid uint32
	// inode is zero once the socket has been closed. The kernel may then give root as its user.
	inode uint64
}

func isSameUser(_ context.Context, c connection) (bool, error) {
	found, err := askSockDiag(c)
	if err != nil {
		// Some kernels and sandboxes have no sock_diag. The table is slower, as it lists every socket.
		found, err = searchProcTables(c)
	}
	if err != nil {
		return false, err
	}
	if found.inode == 0 || int(found.uid) != os.Geteuid() {
		return false, nil
	}
	if standsForUnmappedUsers(found.uid) {
		return false, errors.New("this user namespace shows other users under the server's own id")
	}
	return true, nil
}

// standsForUnmappedUsers reports whether uid is how the kernel shows every user from outside this user namespace.
func standsForUnmappedUsers(uid uint32) bool {
	overflow, err := os.ReadFile("/proc/sys/kernel/overflowuid")
	if err != nil {
		overflow = []byte("65534") // The kernel's default.
	}
	if strings.TrimSpace(string(overflow)) != strconv.Itoa(int(uid)) {
		return false
	}
	mapping, err := os.ReadFile("/proc/self/uid_map")
	everyUser := []string{"0", "0", "4294967295"}
	return err != nil || !slices.Equal(strings.Fields(string(mapping)), everyUser)
}
