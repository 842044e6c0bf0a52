package faults

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// operated is how many apps have an operator.
	operated = 3
	// operatorOutage is long enough for many rollouts, should restamp keep trying against the operator.
	operatorOutage = 10 * time.Second
)

// rewrite changes the config of apps whose operator replaces their workloads five times a second.
func rewrite(ctx context.Context, e *episode) error {
	return e.operate(ctx, func() error { return nil })
}

// rewriteWithoutWebhook leaves nobody to put back what the operator drops.
// No rollout of those apps can last until the webhook is back, but the others must not wait for that.
func rewriteWithoutWebhook(ctx context.Context, e *episode) error {
	e.release.Disconnect()
	defer e.release.Reconnect()
	return e.operate(ctx, func() error {
		defer e.release.Reconnect()
		time.Sleep(operatorOutage)
		return e.awaitRest(ctx, func(l *ledger) error { return l.staleBeside(e.apps[:operated]) })
	})
}

// operate runs the operators until every change has reached its pods. It calls afterChanges once all are written.
func (e *episode) operate(ctx context.Context, afterChanges func() error) error {
	stop := make(chan struct{})
	var operators errgroup.Group
	for _, a := range e.apps[:operated] {
		operators.Go(func() error {
			for {
				// It changes a field of its own, so that managedFields dates the template after every change.
				if err := a.apply(ctx, e.site, (*site).replace, map[string]string{syncedKey: rand.Text()}); err != nil {
					return err
				}
				select {
				case <-stop:
					return nil
				case <-time.After(time.Second / 5):
				}
			}
		})
	}
	others := e.wave(ctx, e.apps[operated:], []action{change, touch, replaceUnchanged})
	err := errors.Join(e.wave(ctx, e.apps[:operated], []action{change})(), others())
	if err == nil {
		// The operator must not have to stop for the rollouts to come.
		if restless := errors.Join(afterChanges(), e.awaitRest(ctx, (*ledger).stale)); restless != nil {
			err = e.judge(restless)
		}
	}
	close(stop)
	return errors.Join(err, operators.Wait())
}
