package watcher

import (
	"time"

	"k8s.io/client-go/util/workqueue"

	"github.com/restamp/restamp/internal/workload"
)

// newQueue returns a work queue in which the workloads that have just been patched go first.
//
// Until its next reconcile, such a workload is held twice: as it was before the patch, and as it is after.
// At the back of the queue, that would last for the whole of a mass change.
func newQueue(justPatched func(workload.ID) bool) workqueue.TypedRateLimitingInterface[workload.ID] {
	order := &priorityQueue{
		goesFirst: justPatched,
		first:     workqueue.DefaultQueue[workload.ID](),
		rest:      workqueue.DefaultQueue[workload.ID](),
	}
	plain := workqueue.NewTypedWithConfig(workqueue.TypedQueueConfig[workload.ID]{Queue: order})
	delaying := workqueue.NewTypedDelayingQueueWithConfig(workqueue.TypedDelayingQueueConfig[workload.ID]{Queue: plain})
	return workqueue.NewTypedRateLimitingQueueWithConfig(
		workqueue.NewTypedItemExponentialFailureRateLimiter[workload.ID](20*time.Millisecond, time.Minute),
		workqueue.TypedRateLimitingQueueConfig[workload.ID]{DelayingQueue: delaying},
	)
}

// A priorityQueue is a workqueue.Queue with two priorities.
type priorityQueue struct {
	goesFirst   func(workload.ID) bool
	first, rest workqueue.Queue[workload.ID]
}

func (q *priorityQueue) Touch(workload.ID) {}

func (q *priorityQueue) Len() int { return q.first.Len() + q.rest.Len() }

func (q *priorityQueue) Push(id workload.ID) {
	if q.goesFirst(id) {
		q.first.Push(id)
	} else {
		q.rest.Push(id)
	}
}

func (q *priorityQueue) Pop() workload.ID {
	if q.first.Len() > 0 {
		return q.first.Pop()
	}
	return q.rest.Pop()
}
