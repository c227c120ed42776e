package pack

import "github.com/snap/snap/objects"

// SetWithholding says whether full packs wait, as temporary files, for the next [Batch.Sync].
// Otherwise each enters the store as it fills. A batch that withholds and is closed without
// a Sync leaves nothing behind, however much was put.
func (b *Batch) SetWithholding(on bool) {
	b.writing.Lock()
	defer b.writing.Unlock()
	b.withholding = on
}

// withhold finishes the pack being built, and keeps it where only this batch can read it.
func (b *Batch) withhold() error {
	full := b.builder
	if err := full.writeIndex(); err != nil {
		return err
	}
	full.size = full.end
	if err := full.load(b.ctx); err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, r := range full.index {
		delete(b.pending, r.id)
	}
	full.index = nil
	b.withheld = append(b.withheld, full)
	b.builder = nil
	return nil
}

// publishWithheld moves the withheld packs into the store.
func (b *Batch) publishWithheld() error {
	for len(b.withheld) > 0 {
		full := b.withheld[0]
		if err := full.publish(b.ctx); err != nil {
			return err
		}
		b.mu.Lock()
		b.withheld = b.withheld[1:]
		b.mu.Unlock()
		b.installed = true
		if err := full.temp.Close(); err != nil {
			return err
		}
	}
	return nil
}

// findWithheld returns the withheld pack that has an object, or nil. The caller holds mu, which keeps the pack open.
func (b *Batch) findWithheld(kind objects.Kind, id objects.ID) (*file, record, error) {
	for _, full := range b.withheld {
		r, found, err := b.store.find(b.ctx, full.file, kind, id)
		if err != nil {
			return nil, record{}, err
		}
		if found {
			return full.file, r, nil
		}
	}
	return nil, record{}, nil
}
