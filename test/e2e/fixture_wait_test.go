package e2e

import (
	"context"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	// patience bounds every wait. It is far beyond what a loaded machine needs.
	patience     = 90 * time.Second
	pollInterval = 100 * time.Millisecond
)

// eventually waits until check returns nil, or fails the test with its last complaint.
func eventually(t *testing.T, check func() error) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatalf("after %v: %v", patience, err)
		}
		time.Sleep(pollInterval)
	}
}

// stream repeats the write in the background until stop is called. Each error fails the test.
func (ns *namespace) stream(write func() error) (stop func()) {
	ctx, cancel := context.WithCancel(ns.t.Context())
	var writer wait.Group
	writes := 0
	writer.Start(func() {
		wait.UntilWithContext(ctx, func(context.Context) {
			writes++
			if err := write(); err != nil {
				ns.t.Errorf("write %d: %v", writes, err)
			}
		}, pollInterval)
	})
	ns.t.Cleanup(writer.Wait)
	return func() {
		cancel()
		writer.Wait()
		ns.t.Logf("the stream has made %d writes", writes)
	}
}

// awaitNextSecond makes the next write later than all before it, as
// managedFields and creation times tell: they count whole seconds.
func awaitNextSecond() {
	time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
