package workdir

import (
	"context"
	"io"

	"golang.org/x/sync/errgroup"

	"github.com/snap/snap/objects"
)

// chunksAhead is how many chunks of a huge file may have been read and checked before they are written.
const chunksAhead = 64

// copyReadingAhead is [objects.CopyBlob] for a reader that is safe for concurrent use.
func copyReadingAhead(w io.Writer, r objects.Reader, b objects.Blob) error {
	group, ctx := errgroup.WithContext(context.Background())
	chunks := make(chan []byte, chunksAhead)
	group.Go(func() error {
		defer close(chunks)
		return objects.WalkBlob(r, b, func(kind objects.Kind, part objects.Blob) error {
			if kind != objects.KindChunk {
				return nil
			}
			data, err := objects.ReadBytes(r, part)
			if err != nil {
				return err
			}
			select {
			case chunks <- data:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		})
	})
	group.Go(func() error {
		for data := range chunks {
			if _, err := w.Write(data); err != nil {
				return err
			}
		}
		return nil
	})
	return group.Wait()
}
