package watcher

import (
	"log/slog"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/feed"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
)

// A workloadSink reduces one kind of workload to views as they arrive.
type workloadSink struct {
	index *index
	area  *area
	kind  *workload.Kind
	terms func(namespace string) workload.Terms
	log   *slog.Logger
	since tick
}

func (s *workloadSink) Decode(read func(into any) error) (*workload.Object, error) {
	return s.kind.Decode(read)
}

func (s *workloadSink) BeginList() { s.since = s.index.now() }

func (s *workloadSink) Deliver(change feed.Change, object *workload.Object) {
	id := workload.ID{Kind: s.kind, Namespace: object.Metadata.Namespace, Name: object.Metadata.Name}
	terms := s.terms(id.Namespace)
	if change == feed.Removed || object.Metadata.DeletionTimestamp != nil || object.Enrolment(terms) == workload.Out {
		s.index.removeWorkload(id)
		return
	}
	view, err := object.View(terms)
	if err != nil {
		s.log.Error("leaving out a workload", "workload", id.String(), "error", err)
		s.index.removeWorkload(id)
		return
	}
	s.index.putWorkload(s.area, view)
}

func (s *workloadSink) EndList() {
	s.index.removeWorkloads(func(t *tracked) bool { return t.area == s.area && t.view.Kind == s.kind && t.delivered < s.since })
}

// A sourceSink reduces the metadata of one kind of source as it arrives. Even
// metadata is not harmless: last-applied-configuration holds a Secret's values.
type sourceSink struct {
	feed.MetadataSink
	index    *index
	kind     api.SourceKind
	selector labels.Selector
	covers   func(api.Ref) bool
	since    tick
}

func (s *sourceSink) BeginList() {
	s.index.forgetRecent()
	s.since = s.index.now()
}

func (s *sourceSink) Deliver(change feed.Change, object *feed.Metadata) {
	var meta source.Meta
	if change != feed.Removed {
		meta = source.MetaOf(object.Meta(), s.selector)
	}
	// Gaining the label arrives as an addition too.
	asCreated := change == feed.Added && meta.Untouched
	s.index.putSource(api.Ref{Namespace: object.Metadata.Namespace, Kind: s.kind, Name: object.Metadata.Name}, meta, asCreated)
}

func (s *sourceSink) EndList() { s.index.sweepSources(s.covers, s.since) }

// A namespaceSink keeps an area open for each namespace that the selector matches.
type namespaceSink struct {
	feed.MetadataSink
	open   func(namespace string) (stop func())
	stops  map[string]func()
	listed map[string]bool
}

func (s *namespaceSink) BeginList() { s.listed = map[string]bool{} }

func (s *namespaceSink) Deliver(change feed.Change, object *feed.Metadata) {
	name := object.Metadata.Name
	if change == feed.Listed {
		s.listed[name] = true
	}
	if change == feed.Removed {
		s.close(name)
	} else if s.stops[name] == nil {
		s.stops[name] = s.open(name)
	}
}

func (s *namespaceSink) EndList() {
	for name := range s.stops {
		if !s.listed[name] {
			s.close(name)
		}
	}
	s.listed = nil
}

func (s *namespaceSink) close(name string) {
	if stop := s.stops[name]; stop != nil {
		stop()
		delete(s.stops, name)
	}
}
