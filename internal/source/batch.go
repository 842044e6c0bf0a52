package source

import (
	"context"
	"fmt"
	"slices"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/digest"
)

// maxQueued is how many reads one caller puts in the queue at a time, so that a large workload starves no other.
const maxQueued = 8

// A batch is a read that has yet to begin. Whoever asks for the same source meanwhile joins it.
// The read is as live for them as their own would be, and the more load there is, the more is shared.
type batch struct {
	id         batchID
	selections []Selection
	askers     int
	// cancel is nil until the batch is in the queue.
	cancel context.CancelFunc

	done     chan struct{}
	snapshot *Snapshot
	err      error
}

type batchID struct {
	api.Ref
	api.KeyID
}

// Wanted lists the selections to digest of each source.
type Wanted map[api.Ref][]Selection

// Read digests each selection of the source, as it is at some time during the call.
func (r *Reader) Read(ctx context.Context, key *digest.Key, ref api.Ref, selections []Selection) (*Snapshot, error) {
	snapshots, err := r.ReadAll(ctx, key, Wanted{ref: selections})
	return snapshots[ref], err
}

// ReadAll is Read for several sources. It joins all their batches at once, so it also gains from what others queue.
func (r *Reader) ReadAll(ctx context.Context, key *digest.Key, wanted Wanted) (map[api.Ref]*Snapshot, error) {
	batches := r.join(key, wanted)
	defer r.leave(batches)

	snapshots := make(map[api.Ref]*Snapshot, len(batches))
	for i, b := range batches {
		r.enqueue(ctx, key, batches[i:min(i+maxQueued, len(batches))])
		select {
		case <-b.done:
		case <-ctx.Done():
			return nil, fmt.Errorf("reading %s: %w", b.id.Ref, ctx.Err())
		}
		if b.err != nil {
			return nil, b.err
		}
		snapshots[b.id.Ref] = b.snapshot
	}
	return snapshots, nil
}

func (r *Reader) join(key *digest.Key, wanted Wanted) (batches []*batch) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for ref, selections := range wanted {
		id := batchID{ref, key.ID()}
		b := r.waiting[id]
		if b == nil {
			b = &batch{id: id, done: make(chan struct{})}
			r.waiting[id] = b
		}
		b.selections = append(b.selections, selections...)
		b.askers++
		batches = append(batches, b)
	}
	// Callers that go in the same order queue the same few batches, which leaves the rest open to later ones.
	slices.SortFunc(batches, func(a, b *batch) int { return a.id.Compare(b.id.Ref) })
	return batches
}

// leave gives up the reads that nobody else is waiting for.
func (r *Reader) leave(batches []*batch) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, b := range batches {
		b.askers--
		if b.askers > 0 {
			continue
		}
		r.close(b)
		if b.cancel != nil {
			b.cancel()
		}
	}
}

func (r *Reader) enqueue(ctx context.Context, key *digest.Key, batches []*batch) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, b := range batches {
		if b.cancel == nil {
			// The read goes on for as long as anyone waits for it.
			reading, cancel := context.WithCancel(context.WithoutCancel(ctx))
			b.cancel = cancel
			go r.run(reading, key, b)
		}
	}
}

func (r *Reader) run(ctx context.Context, key *digest.Key, b *batch) {
	defer close(b.done)
	defer func() {
		// No caller can recover from a panic on this goroutine, and the webhook must not fail.
		if cause := recover(); cause != nil {
			b.err = fmt.Errorf("reading %s: internal error: %v", b.id.Ref, cause)
		}
	}()
	b.err = r.slots.Acquire(ctx, 1)
	if b.err != nil {
		return
	}
	defer r.slots.Release(1)
	r.mu.Lock()
	r.close(b)
	r.mu.Unlock()
	b.snapshot, b.err = r.read(ctx, key, b.id.Ref, b.selections)
}

// close lets nobody else join the batch. The reader is locked.
func (r *Reader) close(b *batch) {
	if r.waiting[b.id] == b {
		delete(r.waiting, b.id)
	}
}
