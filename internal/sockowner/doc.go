// Package sockowner tells whether the other end of a TCP connection belongs to this process's user.
//
// Every user of a machine can reach loopback, so a server with no tokens asks [IsSameUser] about each connection.
// On Linux the answer comes from sock_diag, or failing that from /proc/net/tcp. Elsewhere it comes from lsof.
package sockowner
