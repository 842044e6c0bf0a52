package watcher

import (
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/source"
)

// A borrower keeps a namespace's sources followed for dependents elsewhere.
type borrower interface {
	borrow(namespace string)
	giveBack(namespace string)
}

// relink keeps the way back from each source to the workload. The index is locked.
func (x *index) relink(t *tracked, before, after []source.Use) {
	kept := make(map[api.Ref]bool, len(after))
	for _, use := range after {
		kept[use.Ref] = true
		x.link(t, use.Ref)
	}
	for _, use := range before {
		if !kept[use.Ref] {
			x.unlink(t, use.Ref)
		}
	}
}

func (x *index) link(t *tracked, ref api.Ref) {
	n := x.sources[ref]
	if n == nil {
		n = &node{named: x.tick(), dependents: map[*tracked]struct{}{}}
		x.sources[ref] = n
		x.metrics.Objects.WithLabelValues(ref.Kind.String()).Inc()
	}
	if _, linked := n.dependents[t]; !linked {
		n.dependents[t] = struct{}{}
		if ref.Namespace != t.view.Namespace {
			x.abroad.borrow(ref.Namespace)
		}
	}
}

func (x *index) unlink(t *tracked, ref api.Ref) {
	n := x.sources[ref]
	if n == nil {
		return
	}
	if _, linked := n.dependents[t]; linked && ref.Namespace != t.view.Namespace {
		x.abroad.giveBack(ref.Namespace)
	}
	if delete(n.dependents, t); len(n.dependents) == 0 {
		delete(x.sources, ref)
		x.metrics.Objects.WithLabelValues(ref.Kind.String()).Dec()
	}
}
