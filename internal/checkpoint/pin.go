package checkpoint

import "context"

// A pin keeps a checkpoint that is no action's. It is logged as one, in a workspace that has no other.
const pinPrefix = "pin-"

func pinOf(name string) string { return pinPrefix + name }

// Pin keeps c for as long as any new checkpoint or, if it is lasting, until [Store.Unpin] is called with the same name.
func (w *Writer) Pin(ctx context.Context, name string, c Checkpoint, lasting bool) error {
	a := Action{ID: pinOf(name), Kind: Displaced, Name: "forking", At: w.store.Now(), Before: c}
	if !lasting {
		a.After = c
	}
	return w.RecordFor(ctx, pinOf(name), a)
}

// Unpin lets a checkpoint expire like any other. There may be no such pin.
func (s *Store) Unpin(ctx context.Context, name string) error {
	a, err := s.Find(pinOf(name), Action.IsOpen)
	if err != nil || a.ID == "" {
		return err
	}
	w, err := s.Begin(ctx, pinOf(name))
	if err != nil {
		return err
	}
	defer w.Close()
	a.After = a.Before
	return w.Record(ctx, a)
}
