package watch

import (
	"encoding/binary"

	"github.com/snap/snap/internal/codec"
)

// A connection carries one request and one reply. Each ends when its sender shuts that direction.

// verb is what a request asks for. The numbers never change, so that any snap can stop any other's watcher.
type verb byte

const (
	verbStop verb = iota + 1
	verbStatus
	verbSince
)

type request struct {
	verb   verb
	caller string // As from identity.
	token  string
}

func (r request) encode() []byte {
	return codec.AppendSized(codec.AppendSized([]byte{byte(r.verb)}, r.caller), r.token)
}

func decodeRequest(data []byte) (request, bool) {
	d := codec.Lenient(string(data))
	r := request{verb: verb(d.Byte()), caller: d.Sized(), token: d.Sized()}
	return r, !d.Failed()
}

// answer is the reply to verbSince. It has no token if the watcher cannot say.
type answer struct {
	token string
	paths []string
}

func (a answer) encode() []byte {
	data := binary.AppendUvarint(codec.AppendSized(nil, a.token), uint64(len(a.paths)))
	for _, path := range a.paths {
		data = codec.AppendSized(data, path)
	}
	return data
}

// decodeAnswer takes one that was cut short for none.
func decodeAnswer(data []byte) answer {
	d := codec.Strict(string(data))
	a := answer{token: d.Sized()}
	for range d.UintUpTo(uint64(d.Len())) {
		a.paths = append(a.paths, d.Sized())
	}
	d.End()
	if d.Failed() {
		return answer{}
	}
	return a
}

// Status is how a watcher stands. It is the reply to verbStatus, as JSON.
type Status struct {
	PID     int
	Folders int // It is watching so many.
	// Starting says that it has yet to reach some folders or files, which are scanned meanwhile.
	Starting bool
	// Unsure counts the paths that every scan looks at, since they could change with no event.
	Unsure int
	// SeesNewLinks says that it hears at once of a hard link that is made to any of the files.
	SeesNewLinks bool
	// Trouble says why it gives no answers, if it gives none.
	Trouble string
	Answers int // It has given so many that spared a full scan.
}
