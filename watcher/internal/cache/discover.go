package cache

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/restamp/restamp/internal/workload"
)

const (
	discoveryInterval = 5 * time.Second
	discoveryTimeout  = 30 * time.Second
)

// A discovery is the last attempt to find where a custom kind is served. The watches of all namespaces share it.
type discovery struct {
	mu  sync.Mutex
	at  time.Time
	err error
}

func (c *Cache) discover(ctx context.Context, kind *workload.Kind) error {
	d := c.discoveries[kind]
	if d == nil {
		return nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if time.Since(d.at) >= discoveryInterval {
		asking, cancel := context.WithTimeout(ctx, discoveryTimeout)
		defer cancel()
		_, err := kind.Discover(asking, c.config.Client.Discovery())
		if err != nil && ctx.Err() == nil && fmt.Sprint(err) != fmt.Sprint(d.err) {
			c.config.Feeds.Log.Warn("waiting for a kind of workload", "kind", kind.String(), "error", err)
		}
		d.at = time.Now()
		d.err = err
	}
	return d.err
}
