package audit

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/inspect"
	"github.com/restamp/restamp/internal/pods"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
)

// workloadFacts are all that an audit keeps of a workload.
type workloadFacts struct {
	uid     types.UID
	created api.Second
	// operator is its own controller, and templateFrom the Deployment whose template an Argo Rollout runs, or zero.
	operator, templateFrom inspect.Name

	phase workload.Phase
	// keepsPods is whether a new template leaves some pods as they are.
	keepsPods  bool
	hasOldPods bool
	// stamp is nil unless it has a record.
	stamp *stamp
}

// A stamp is what a record says of the pods that have the template's hash.
type stamp struct {
	// hash is empty if the record proves nothing about any pod.
	hash       api.Hash
	hashReused bool
	uses       []recordedUse
}

// A recordedUse is one of the template's uses, with what the record says of it.
type recordedUse struct {
	ref   api.Ref
	keys  source.KeySet
	entry api.Entry
	key   api.KeyID
	// due is whether a rollout is owed for it, and declined whether an undo has left the pods without its content.
	due, declined bool
	// reloading is whether a reload has yet to bring its content to every pod.
	reloading bool
	// change is zero unless the record shows that the content has really changed.
	change change
}

// A change is a record's evidence that a source once had other content than it has now.
type change struct {
	// keys are some of those that changed.
	keys []string
	// after is a time up to which the other content stood.
	after api.Second
	// noticed is a time by which it had gone. undated is whether the source's metadata may not show the write,
	// as when it only removed a key.
	noticed api.Second
	undated bool
}

// AddWorkload takes in a workload, after the sources.
func (a *Audit) AddWorkload(o *workload.Object) {
	w := &workloadFacts{
		uid:        o.Metadata.UID,
		created:    api.SecondOf(o.Metadata.CreationTimestamp.Time),
		operator:   controllerOf(&o.Metadata).Name,
		phase:      o.Progress().Phase,
		keepsPods:  o.Spec.UpdateStrategy.Type == "OnDelete" || o.Partition() > 0,
		hasOldPods: !o.Observed() || o.HasOldPods(),
		stamp:      a.stampOf(o),
	}
	if name := o.TemplateFrom(); name != "" {
		w.templateFrom = inspect.Name{Namespace: o.Metadata.Namespace, Kind: deploymentKind, Name: name}
	}
	a.workloads[inspect.NameOf(o)] = w
	if w.stamp == nil {
		return
	}
	for i := range w.stamp.uses {
		use := &w.stamp.uses[i]
		a.recorded[use.ref] = append(a.recorded[use.ref], use)
	}
}

// stampOf takes a record that cannot be read for none, which leaves the judging to the metadata.
func (a *Audit) stampOf(o *workload.Object) *stamp {
	record, err := o.Record()
	if err != nil || record == nil {
		return nil
	}
	template, err := o.PodTemplate()
	if err != nil {
		return nil
	}

	s := &stamp{hash: o.Stamp().Hash, hashReused: record.HashReused}
	if missedWrite := record.Hash != "" && record.Hash != s.hash; missedWrite {
		s.hash = ""
	}
	home := o.Metadata.Namespace
	last := record.LastRollout()
	for _, use := range source.UsesOf(home, &template.Spec) {
		entry, found := record.Find(use.Entry(home))
		if !found || !a.selection.mayNeed(use.Ref) {
			continue
		}
		entry.Tags = ""
		s.uses = append(s.uses, recordedUse{
			ref:       use.Ref,
			keys:      use.Keys,
			entry:     entry,
			key:       record.Key,
			due:       slices.Contains(record.DueFor, entry.Ref),
			declined:  slices.Contains(record.Declined(), entry.Ref),
			reloading: last.Reloading() && slices.Contains(last.For, entry.Ref),
			change:    changeOf(record, entry, a.isLive(use.Ref, entry)),
		})
	}
	return s
}

// isLive reports whether the entry is about the source as it is now. That of a missing source has no version.
func (a *Audit) isLive(ref api.Ref, entry api.Entry) bool {
	if s, exists := a.sources[ref]; exists {
		return entry.Version == s.Version
	}
	return entry.IsZero()
}

func changeOf(record *api.Record, entry api.Entry, live bool) change {
	var c change
	if last := record.LastRollout(); slices.Contains(last.For, entry.Ref) {
		c.noticed = api.SecondOf(last.At)
	}
	switch {
	case live && entry.Earlier.Until != 0 && entry.Earlier.Digest != entry.Digest:
		c.after = entry.Earlier.Until
		c.noticed = max(c.after, c.noticed)
	case live && c.noticed != 0:
		// It has rolled for the source, and does not know until when the other content stood.
		c.after = api.Beginning
	case !live && entry.Doubt.Ongoing():
		// A rollout is due: the content has left the entry's, and has not come back.
		c.after = entry.Doubt.From
		c.noticed = max(c.after, api.SecondOf(record.Due))
	default:
		return change{}
	}
	for _, described := range record.Changes {
		if described.Ref == entry.Ref {
			c.keys = described.Keys
			c.undated = described.Removed > 0 || !described.Pending && described.At.IsZero()
		}
	}
	return c
}

// affects reports whether whoever consumes those keys is sure to consume one that changed.
func (u *recordedUse) affects(keys source.KeySet) bool {
	if u.change.after == 0 {
		return false
	}
	changed := func(key string) bool { return slices.Contains(u.change.keys, key) }
	return covers(keys, u.keys) || slices.ContainsFunc(keys.List(), changed)
}

// covers reports whether the first set has every key of the second. The empty set stands for all keys.
func covers(wide, narrow source.KeySet) bool {
	if wide == "" || narrow == "" {
		return wide == ""
	}
	all := wide.List()
	return !slices.ContainsFunc(narrow.List(), func(key string) bool { return !slices.Contains(all, key) })
}

// holderOf is the workload that has the record for a workload's pods. It may be nil.
func (a *Audit) holderOf(w *workloadFacts) *workloadFacts {
	if w != nil && w.templateFrom != (inspect.Name{}) {
		return a.workloads[w.templateFrom]
	}
	return w
}

// stampedUse finds the entry that says which content of the use the pod was created on, or returns nil.
func (a *Audit) stampedUse(pod pods.Pod, w *workloadFacts, use source.Use) *recordedUse {
	holder := a.holderOf(w)
	if holder == nil || holder.stamp == nil || pod.Hash == "" || pod.Hash != holder.stamp.hash {
		return nil
	}
	if holder.stamp.hashReused && (pod.Terminating || w.hasOldPods) {
		return nil
	}
	for i := range holder.stamp.uses {
		recorded := &holder.stamp.uses[i]
		// restamp rolls nothing for a source that it does not watch, so such an entry may be newer than the pods.
		followed := recorded.entry.Watch == api.Watched && !recorded.entry.Skipped && !recorded.declined
		if followed && !recorded.reloading && recorded.ref == use.Ref && covers(recorded.keys, use.Keys) {
			return recorded
		}
	}
	return nil
}
