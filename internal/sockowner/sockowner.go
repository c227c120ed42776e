package sockowner

import (
	"context"
	"net/netip"
)

// IsSameUser reports whether this user holds the client's end of a connection that was accepted at server.
// It is false for a client on another machine, and for one that has already closed its socket.
func IsSameUser(ctx context.Context, client, server netip.AddrPort) (bool, error) {
	return isSameUser(ctx, connection{client: canonical(client), server: canonical(server)})
}

// connection is the two ends of a TCP connection, in canonical form.
type connection struct{ client, server netip.AddrPort }

// canonical gives an IPv4 address one spelling, whichever kind of socket it was seen through.
func canonical(address netip.AddrPort) netip.AddrPort {
	return netip.AddrPortFrom(address.Addr().Unmap().WithZone(""), address.Port())
}
