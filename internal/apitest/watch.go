package apitest

import (
	"bytes"
	"context"
	"net/http"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

// backlog is more events than any test has on their way.
const backlog = 100

// A stream is an open watch. Each begins with a listing, since none ends but by expiring.
type stream struct {
	query
	ended   <-chan struct{}
	events  chan []byte
	pending bytes.Buffer
}

func (s *Server) watch(ctx context.Context, q query) *stream {
	w := &stream{query: q, ended: ctx.Done(), events: make(chan []byte, backlog)}
	for _, o := range s.matching(q) {
		w.send(watch.Added, q.render(o))
	}
	w.send(watch.Bookmark, Fields{"metadata": metav1.ObjectMeta{
		ResourceVersion: strconv.Itoa(s.version),
		Annotations:     map[string]string{metav1.InitialEventsAnnotationKey: "true"},
	}})
	s.watches = append(s.watches, w)
	return w
}

// publish takes the zero Object for one that does not exist.
func (s *Server) publish(before, after Object) {
	for _, w := range s.watches {
		switch was, is := w.matches(before), w.matches(after); {
		case was && is:
			w.send(watch.Modified, w.render(after))
		case is:
			w.send(watch.Added, w.render(after))
		case was:
			w.send(watch.Deleted, w.render(before))
		}
	}
}

// Expire ends every watch, so that only a listing shows what happens next.
func (s *Server) Expire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, w := range s.watches {
		w.send(watch.Error, metav1.Status{Code: http.StatusGone, Reason: metav1.StatusReasonExpired})
	}
	s.watches = nil
}

func (w *stream) send(event watch.EventType, object any) {
	w.events <- encode(struct {
		Type   watch.EventType `json:"type"`
		Object any             `json:"object"`
	}{event, object})
}

func (w *stream) Read(p []byte) (int, error) {
	if w.pending.Len() == 0 {
		select {
		case event := <-w.events:
			w.pending.Write(event)
		case <-w.ended:
			return 0, context.Canceled
		}
	}
	return w.pending.Read(p)
}
