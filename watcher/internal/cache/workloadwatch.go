package cache

import (
	"context"
	"errors"
	"hash/crc32"
	"math/big"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/feed"
	"github.com/restamp/restamp/internal/workload"
)

// A workloadWatch reduces one kind of workload, in a namespace or in all, to views as they arrive.
//
// Nothing is kept of a workload that is out of scope or has not opted in. So when
// a namespace's labels change that, its workloads have to be listed again.
type workloadWatch struct {
	cache     *Cache
	kind      *workload.Kind
	namespace string
	// stopped is why the watch has ended for good, or nil.
	stopped func() error

	// The rest is guarded by the cache's lock.
	// restart ends the present feed.
	restart context.CancelFunc
	// since is when the listing in progress began, or zero.
	since Tick
	// unlisted has the namespaces that need a listing, and whether the one in progress will do.
	unlisted map[string]bool
	// seen has a bit for the hash of each namespace with such a workload. A false hit only costs a listing.
	seen big.Int
}

func seenBit(namespace string) int { return int(crc32.ChecksumIEEE([]byte(namespace)) % (1 << 14)) }

func (c *Cache) watchWorkloads(ctx context.Context, namespace string, kind *workload.Kind) <-chan struct{} {
	w := &workloadWatch{
		cache:     c,
		kind:      kind,
		namespace: namespace,
		stopped:   ctx.Err,
		restart:   func() {},
		unlisted:  map[string]bool{},
	}
	w.needListing(namespace, false)
	selector := c.config.Scope.WorkloadSelector.String()
	if kind.IsArgoRollout() {
		// One that takes a Deployment's template matters whatever its own labels are.
		selector = ""
	} else if c.config.LabelOnly() {
		selector = strings.TrimSuffix(api.EnabledLabel+","+selector, ",")
	}
	return c.follow(func(tried func()) {
		defer w.close()
		// The pause lets a batch of changed namespaces share one listing.
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			defer tried()
			switch err := c.discover(ctx, kind); {
			case errors.Is(err, workload.ErrNotServed):
				// There are none.
				w.BeginList()
				w.EndList()
			case err == nil:
				ctx, restart := context.WithCancel(ctx)
				defer restart()
				w.open(restart)
				target := c.target(kind.Resource(), namespace, selector)
				target.MayMove = !kind.BuiltIn()
				feed.Run(ctx, c.config.Feeds, target, w, tried)
			}
		}, time.Second)
	})
}

func (w *workloadWatch) open(restart context.CancelFunc) {
	w.cache.mu.Lock()
	defer w.cache.mu.Unlock()
	w.restart = restart
	if w.seen.Sign() == 0 {
		// This may be a kind that was not served until now.
		w.needListing(w.namespace, false)
	}
	w.cache.workloadWatches.Insert(w)
}

func (w *workloadWatch) close() {
	c := w.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	c.workloadWatches.Delete(w)
	if w.kind.IsArgoRollout() {
		c.referrersListed.Delete(w.namespace)
	}
	for namespace := range w.unlisted {
		c.config.Handler.SetListed(namespace, true)
	}
}

func (w *workloadWatch) covers(e *workloadEntry) bool {
	return e.view.Kind == w.kind && (w.namespace == metav1.NamespaceAll || e.view.Namespace == w.namespace)
}

func (w *workloadWatch) needListing(namespace string, underWay bool) {
	if _, needed := w.unlisted[namespace]; !needed {
		w.cache.config.Handler.SetListed(namespace, false)
	}
	w.unlisted[namespace] = underWay
}

// relist has the workloads of a namespace judged anew, if it has any. The cache is locked.
func (c *Cache) relist(namespace string) {
	for w := range c.workloadWatches {
		switch seen := w.seen.Bit(seenBit(namespace)) == 1; {
		case w.namespace != metav1.NamespaceAll && w.namespace != namespace:
		case w.since != 0:
			// The listing in progress is left to finish, so that frequent changes cannot starve it.
			w.needListing(namespace, !seen)
		case seen:
			w.needListing(namespace, false)
			w.restart()
		}
	}
}

func (w *workloadWatch) Decode(read func(into any) error) (*workload.Object, error) {
	return w.kind.Decode(read)
}

func (w *workloadWatch) BeginList() {
	w.cache.mu.Lock()
	defer w.cache.mu.Unlock()
	w.since = w.cache.tick()
	w.seen = big.Int{}
	for namespace := range w.unlisted {
		w.unlisted[namespace] = true
	}
}

func (w *workloadWatch) Deliver(change feed.Change, object *workload.Object) {
	c := w.cache
	id := workload.ID{Kind: w.kind, Namespace: object.Metadata.Namespace, Name: object.Metadata.Name}
	c.mu.Lock()
	w.seen.SetBit(&w.seen, seenBit(id.Namespace), 1)
	terms := c.terms(id.Namespace)
	inScope := c.inScope(id.Namespace)
	c.mu.Unlock()

	var view *workload.View
	takesPart := object.Enrolment(terms) != workload.Out && c.config.Covers(object.Metadata.Labels)
	if inScope && change != feed.Removed && object.Metadata.DeletionTimestamp == nil &&
		(takesPart || object.TemplateFrom() != "") {
		// The view of a template that cannot be read complains of that.
		view, _ = object.View(terms)
		if !takesPart {
			view.Enrolment, view.Complaints = workload.Out, nil
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch e := c.workloads.Get(id); {
	case w.stopped() != nil:
	case view != nil && c.inScope(id.Namespace):
		c.putWorkload(view, change == feed.Listed)
	case e != nil:
		c.removeWorkload(e)
	}
}

func (w *workloadWatch) EndList() {
	c := w.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	c.removeWorkloads(func(e *workloadEntry) bool { return w.covers(e) && e.delivered < w.since })
	w.since = 0
	if w.kind.IsArgoRollout() {
		c.setReferrersListed(w.namespace)
	}
	for namespace, listed := range w.unlisted {
		if listed {
			delete(w.unlisted, namespace)
			c.config.Handler.SetListed(namespace, true)
		} else {
			w.restart()
		}
	}
}

// Terms are those for the workloads of a namespace.
func (c *Cache) Terms(namespace string) workload.Terms {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.terms(namespace)
}

// terms and inScope are called with the cache locked.
func (c *Cache) terms(namespace string) workload.Terms {
	terms := c.config.Terms
	terms.NamespaceEnrolled = c.enrolled.Has(namespace)
	return terms
}

func (c *Cache) inScope(namespace string) bool {
	return c.config.Scope.NamespaceSelector.Empty() || c.selected.Has(namespace)
}
