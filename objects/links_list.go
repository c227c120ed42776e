package objects

// ListLinks returns the groups in a snapshot's links object. Unlike [ReadLinks] it reads no
// tree, so the caller must check that the members of a group are one file before relying on it.
func ListLinks(r Reader, links ID) (Links, error) { return load(r, KindLinks, links, decodeLinks) }
