package watcher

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

	"github.com/restamp/restamp/internal/workload"
)

const (
	eventBacklog = 1024
	eventTimeout = 5 * time.Second
	// eventPatience is how long an Event lets queued reviews go first.
	eventPatience = 15 * time.Second
	// eventFlush is how long a stopping watcher goes on sending its backlog.
	eventFlush = 2 * time.Second
)

// An eventSender posts Events in the background. client-go's recorder
// would keep thousands of them in caches, and drop some in a mass change.
type eventSender struct {
	client  kubernetes.Interface
	log     *slog.Logger
	backlog chan event
	cancel  context.CancelFunc
	sending sync.WaitGroup
}

type event struct {
	about                      workload.ID
	uid                        types.UID
	at                         time.Time
	eventType, reason, message string
}

func newEventSender(client kubernetes.Interface, log *slog.Logger, busy func() bool) *eventSender {
	ctx, cancel := context.WithCancel(context.Background())
	s := &eventSender{client: client, log: log, backlog: make(chan event, eventBacklog), cancel: cancel}
	s.sending.Go(func() {
		for e := range s.backlog {
			for busy() && time.Since(e.at) < eventPatience {
				time.Sleep(eventPatience / 100)
			}
			s.post(ctx, e)
		}
	})
	return s
}

// send returns at once, unless the backlog is full: then the caller does the work.
func (s *eventSender) send(about *workload.View, eventType, reason, message string) {
	e := event{about: about.ID, uid: about.UID, at: time.Now(), eventType: eventType, reason: reason, message: message}
	select {
	case s.backlog <- e:
	default:
		s.post(context.Background(), e)
	}
}

func (s *eventSender) close() {
	close(s.backlog)
	defer s.cancel()
	defer time.AfterFunc(eventFlush, s.cancel).Stop()
	s.sending.Wait()
}

func (s *eventSender) post(ctx context.Context, e event) {
	posting, cancel := context.WithTimeout(ctx, eventTimeout)
	defer cancel()
	_, err := s.client.CoreV1().Events(e.about.Namespace).Create(posting, &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{GenerateName: e.about.Name + "-"},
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
	if err != nil && ctx.Err() == nil && !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		s.log.Warn("cannot post an Event", "workload", e.about.String(), "reason", e.reason, "error", err)
	}
}
