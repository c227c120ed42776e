// Package peer lets one snap use the store that another serves: its packs by range,
// and its refs entry by entry.
//
// The serving side implements [Host], and mounts the handlers from [Routes]. It checks all that it is
// sent, and only it removes packs or expires entries. The other side calls [Dial] for a [Client], which
// is a [refs.Store] and has a [pack.Remote].
//
// A server that refuses a request answers with a status and a JSON failure. The client turns the status
// back into a kind of error, such as [refs.ErrRaced] for 409, and passes on the server's next step.
package peer
