package sockowner

import (
	"encoding/binary"
	"errors"

	"golang.org/x/sys/unix"
)

// The messages of sock_diag(7).
type (
	diagSocketID struct {
		SourcePort, DestinationPort [2]byte // big-endian
		Source, Destination         [16]byte
		Interface                   uint32
		Cookie                      [2]uint32
	}
	diagRequest struct {
		Header                          unix.NlMsghdr
		Family, Protocol, Extensions, _ uint8
		States                          uint32
		ID                              diagSocketID
	}
	diagReply struct {
		Header                                     unix.NlMsghdr
		Family, State, Timer, Retransmits          uint8
		ID                                         diagSocketID
		Expires, ReadQueue, WriteQueue, UID, Inode uint32
	}
)

const (
	allStates     = ^uint32(0)
	noCookie      = ^uint32(0)
	loopbackIndex = 1 // It matches a socket that is bound to loopback, and one that is bound to no interface.
)

// askSockDiag looks up the client's socket alone, however many the machine has.
func askSockDiag(c connection) (socket, error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return socket{}, err
	}
	defer unix.Close(fd) //nolint:errcheck // Nothing is pending on it.

	request := diagRequestFor(c)
	message, err := binary.Append(nil, binary.NativeEndian, request)
	if err != nil {
		return socket{}, err
	}
	if err := unix.Sendto(fd, message, 0, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}); err != nil {
		return socket{}, err
	}
	// The kernel has answered by the time the request is sent.
	buffer := make([]byte, 4096)
	n, from, err := unix.Recvfrom(fd, buffer, unix.MSG_DONTWAIT)
	if err != nil {
		return socket{}, err
	}
	if sender, ok := from.(*unix.SockaddrNetlink); !ok || sender.Pid != 0 {
		return socket{}, errors.New("the reply is not the kernel's")
	}
	var reply diagReply
	_, err = binary.Decode(buffer[:n], binary.NativeEndian, &reply)
	if err != nil || reply.Header.Type != unix.SOCK_DIAG_BY_FAMILY {
		return socket{}, errors.New("sock_diag found no socket")
	}
	// Where there is no such connection, the kernel offers whatever listens on the client's port.
	if reply.ID.DestinationPort != request.ID.DestinationPort {
		return socket{}, nil
	}
	return socket{uid: reply.UID, inode: uint64(reply.Inode)}, nil
}

func diagRequestFor(c connection) diagRequest {
	r := diagRequest{
		Header:   unix.NlMsghdr{Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST},
		Family:   unix.AF_INET6,
		Protocol: unix.IPPROTO_TCP,
		States:   allStates,
		ID:       diagSocketID{Interface: loopbackIndex, Cookie: [2]uint32{noCookie, noCookie}},
	}
	r.Header.Len = uint32(binary.Size(r))
	if c.client.Addr().Is4() {
		r.Family = unix.AF_INET
	}
	binary.BigEndian.PutUint16(r.ID.SourcePort[:], c.client.Port())
	binary.BigEndian.PutUint16(r.ID.DestinationPort[:], c.server.Port())
	copy(r.ID.Source[:], c.client.Addr().AsSlice())
	copy(r.ID.Destination[:], c.server.Addr().AsSlice())
	return r
}
