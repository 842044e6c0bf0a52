package watcher

import (
	"context"
	"time"

	"github.com/restamp/restamp/internal/workload"
)

const discoveryInterval = 5 * time.Second

// A discovery is the search for where a kind is served.
type discovery struct {
	// tried is closed after the first attempt, and found after one that succeeds.
	tried, found chan struct{}
}

// discover looks for a kind until its CRD is installed.
func (f *feeds) discover(ctx context.Context, kind *workload.Kind) discovery {
	d := discovery{tried: make(chan struct{}), found: make(chan struct{})}
	f.running.Go(func() {
		err := f.locate(ctx, kind)
		if err != nil {
			f.Log.Warn("waiting for a kind of workload", "kind", kind.String(), "error", err)
			close(d.tried)
		}
		for err != nil {
			select {
			case <-ctx.Done():
				return
			case <-time.After(discoveryInterval):
				err = f.locate(ctx, kind)
			}
		}
		close(d.found)
	})
	return d
}

// await returns false if ctx ends first. It calls giveUp if the kind is not served yet, so that nothing waits for it.
func (d discovery) await(ctx context.Context, giveUp func()) bool {
	select {
	case <-d.found:
		return true
	case <-d.tried:
	case <-ctx.Done():
	}
	giveUp()
	select {
	case <-d.found:
		return true
	case <-ctx.Done():
		return false
	}
}

func (f *feeds) locate(ctx context.Context, kind *workload.Kind) error {
	if !kind.Resource().Empty() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, reviewTimeout)
	defer cancel()
	_, err := kind.Discover(ctx, f.Client.Discovery())
	return err
}
