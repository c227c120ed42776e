// Package rangecache keeps parts of immutable remote files in a folder of bounded
// size, which any number of processes may share.
//
// A [Reader] reads one remote file through a [Cache], in pages. Each page is a file of its own, with
// a checksum. Nothing is synced and readers take no lock, since a page that is torn, damaged or gone is only a miss.
//
// A flight is one request for neighbouring pages. Readers that want a page which is in flight wait for
// that request, and make their own if its reader gives up. Reading in sequence makes the flights
// longer, and in the end starts them ahead of the reader, in the background.
package rangecache
