// Package purge takes content out of all of a store's history.
//
// A purge rewrites every commit that holds the content, and leaves a record of that on the store's
// shelf. The store then refuses the ids that the record names. The rewriting depends on nothing but
// the old objects and the record, so a clone that reads the record arrives at the same new commits by itself.
//
// Its steps can each be repeated, and the record is marked as unfinished until they are all done:
//
//  1. Write the new objects, and then the record.
//  2. Move the working directories, the logs and the checkpoints to them.
//  3. Delete all that nothing leads to any more, with the caches.
//  4. Search for what should have gone. A writer may have come between, and then it starts again.
package purge
