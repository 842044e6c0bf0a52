package source

import (
	"context"
	"fmt"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/digest"
)

// A batch is a read that waits for its turn. Whoever asks for the same source
// meanwhile joins it. The read is as live for them as their own would be, since
// it has yet to begin, and the more load there is, the more is shared.
type batch struct {
	selections []Selection
	askers     int
	cancel     context.CancelFunc

	done     chan struct{}
	snapshot *Snapshot
	err      error
}

type batchID struct {
	api.Ref
	api.KeyID
}

// Read digests each selection of the source, as it is at some time during the call.
func (r *Reader) Read(ctx context.Context, key *digest.Key, ref api.Ref, selections []Selection) (*Snapshot, error) {
	id := batchID{ref, key.ID()}
	r.mu.Lock()
	b := r.waiting[id]
	if b == nil {
		reading, cancel := context.WithCancel(context.WithoutCancel(ctx))
		b = &batch{cancel: cancel, done: make(chan struct{})}
		r.waiting[id] = b
		go r.run(reading, key, id, b)
	}
	b.selections = append(b.selections, selections...)
	b.askers++
	r.mu.Unlock()

	select {
	case <-b.done:
		return b.snapshot, b.err
	case <-ctx.Done():
		r.mu.Lock()
		defer r.mu.Unlock()
		b.askers--
		if b.askers == 0 {
			r.close(id, b)
			b.cancel()
		}
		return nil, fmt.Errorf("reading %s: %w", ref, ctx.Err())
	}
}

func (r *Reader) run(ctx context.Context, key *digest.Key, id batchID, b *batch) {
	defer close(b.done)
	defer b.cancel()
	defer func() {
		// No caller can recover from a panic on this goroutine, and the webhook must not fail.
		if cause := recover(); cause != nil {
			b.err = fmt.Errorf("reading %s: internal error: %v", id.Ref, cause)
		}
	}()
	b.err = r.slots.Acquire(ctx, 1)
	if b.err != nil {
		return
	}
	defer r.slots.Release(1)
	r.mu.Lock()
	r.close(id, b)
	r.mu.Unlock()
	b.snapshot, b.err = r.read(ctx, key, id.Ref, b.selections)
}

// close lets nobody else join the batch. The reader is locked.
func (r *Reader) close(id batchID, b *batch) {
	if r.waiting[id] == b {
		delete(r.waiting, id)
	}
}
