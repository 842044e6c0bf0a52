// Package events posts Kubernetes Events about workloads.
package events

import (
	"context"
	"log/slog"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	recordutil "k8s.io/client-go/tools/record/util"
	"k8s.io/client-go/util/workqueue"

	"github.com/restamp/restamp/internal/workload"
)

const (
	maxBacklog  = 1024
	postTimeout = 5 * time.Second
	// patience is how long an Event lets queued reconciles go first.
	patience = 15 * time.Second
	// lifetime is how long a post that fails is tried again.
	lifetime = 10 * time.Minute
	// flushTime is how long Close goes on sending the backlog.
	flushTime = 2 * time.Second
)

// A Sender posts Events in the background. client-go's recorder
// would keep thousands of them in caches, and drop some in a mass change.
type Sender struct {
	client  kubernetes.Interface
	log     *slog.Logger
	queue   workqueue.TypedRateLimitingInterface[*event]
	cancel  context.CancelFunc
	sending sync.WaitGroup
}

type event struct {
	about workload.ID
	uid   types.UID
	at    time.Time
	// name is fixed, so that a post that is repeated after a lost reply makes no second Event.
	name                       string
	eventType, reason, message string
}

// NewSender returns one that lets other work go first, for a while, as long as busy says that there is some.
func NewSender(client kubernetes.Interface, log *slog.Logger, busy func() bool) *Sender {
	ctx, cancel := context.WithCancel(context.Background())
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[*event](200*time.Millisecond, time.Minute)
	s := &Sender{client: client, log: log, queue: workqueue.NewTypedRateLimitingQueue(backoff), cancel: cancel}
	s.sending.Go(func() {
		for e, stopped := s.queue.Get(); !stopped; e, stopped = s.queue.Get() {
			for busy() && time.Since(e.at) < patience {
				time.Sleep(patience / 100)
			}
			s.deliver(ctx, e)
			s.queue.Done(e)
		}
	})
	return s
}

// Send returns at once, unless the backlog is full: then the caller does the work.
// A second Event about the same workload with the same id is dropped.
func (s *Sender) Send(about *workload.View, id int64, eventType, reason, message string) {
	e := &event{about: about.ID, uid: about.UID, at: time.Now(), eventType: eventType, reason: reason, message: message}
	e.name = recordutil.GenerateEventName(about.Name, id)
	if s.queue.Len() < maxBacklog {
		s.queue.Add(e)
	} else {
		s.deliver(context.Background(), e)
	}
}

// Close sends what it can of the backlog.
func (s *Sender) Close() {
	s.queue.ShutDown()
	defer s.cancel()
	defer time.AfterFunc(flushTime, s.cancel).Stop()
	s.sending.Wait()
}

func (s *Sender) deliver(ctx context.Context, e *event) {
	err := s.post(ctx, e)
	refused := apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsNotFound(err)
	switch {
	case err == nil,
		ctx.Err() != nil,
		apierrors.IsAlreadyExists(err),
		apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
	case !refused && time.Since(e.at) < lifetime:
		s.queue.AddRateLimited(e)
		return
	default:
		s.log.Warn("cannot post an Event", "workload", e.about.String(), "reason", e.reason, "error", err)
	}
	s.queue.Forget(e)
}

func (s *Sender) post(ctx context.Context, e *event) error {
	ctx, cancel := context.WithTimeout(ctx, postTimeout)
	defer cancel()
	_, err := s.client.CoreV1().Events(e.about.Namespace).Create(ctx, &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Name: e.name},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: e.about.Kind.Resource().GroupVersion().String(),
			Kind:       e.about.Kind.Kind,
			Namespace:  e.about.Namespace,
			Name:       e.about.Name,
			UID:        e.uid,
		},
		Type:                e.eventType,
		Reason:              e.reason,
		Message:             e.message,
		Source:              corev1.EventSource{Component: "restamp"},
		ReportingController: "restamp",
		FirstTimestamp:      metav1.NewTime(e.at),
		LastTimestamp:       metav1.NewTime(e.at),
		Count:               1,
	}, metav1.CreateOptions{})
	return err
}
