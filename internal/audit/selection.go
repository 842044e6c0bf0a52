package audit

import (
	"slices"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/decide"
	"github.com/restamp/restamp/internal/inspect"
	"github.com/restamp/restamp/internal/source"
)

// A Selection is every consumer of some sources, and every source of some owners. With neither, it is everything.
type Selection struct {
	// Namespace is what the report is about. It is empty for all, and for several.
	Namespace string
	Sources   []api.Ref
	// Owners are workloads, ReplicaSets, Jobs or pods.
	Owners []inspect.Name
}

// takesAllOf reports whether every source of a pod with that lineage is selected.
func (s Selection) takesAllOf(l lineage) bool {
	return len(s.Sources)+len(s.Owners) == 0 || slices.ContainsFunc(s.Owners, l.has)
}

// takes is for one use by a container of such a pod.
func (s Selection) takes(l lineage, use source.Use) bool {
	// Nearly every pod has the cluster's CA mounted beside its token, which says nothing about its config.
	automounted := decide.IsRootCA(use.Ref) && use.Via == source.Volume
	return slices.Contains(s.Sources, use.Ref) || !automounted && s.takesAllOf(l)
}

func (s Selection) mayNeed(ref api.Ref) bool {
	return len(s.Owners) > 0 || len(s.Sources) == 0 || slices.Contains(s.Sources, ref)
}
