package inspect

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/decide"
	"github.com/restamp/restamp/internal/pods"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
)

// A StalePod is one that has, or may have, other content of a source than today's.
type StalePod struct {
	Name    string  `json:"name"`
	Source  Name    `json:"source"`
	Verdict Verdict `json:"verdict"`
	// Why is prose.
	Why string `json:"why"`
}

// A Verdict says how sure that is.
type Verdict string

// The verdicts.
const (
	PodStale   Verdict = "stale"
	PodInDoubt Verdict = "in-doubt"
)

// HasDoubts reports whether the workload's state turns on its pods, so that [Facts] need Staying.
func HasDoubts(s Standing) bool {
	noted := func(e api.Entry) bool { return e.Doubt.Until != 0 || e.CachedOn != "" }
	return s.Record() != nil && slices.ContainsFunc(s.Record().Entries, noted)
}

// ImmutableSources are those for which [Facts] need Holders, and then Staying too.
func ImmutableSources(f Facts) (refs []api.Ref) {
	for _, use := range f.View.Uses {
		entry, _ := use.Find(f.Record(), f.View.Namespace)
		_, pinned := f.View.Pins.Parse().Find(entry)
		if entry.Immutable && !pinned && !use.Excluded && use.Via != source.Include && f.Sources[use.Ref] != nil {
			refs = append(refs, use.Ref)
		}
	}
	return refs
}

// judgedPods is what the pods' own times say. Each list names sources.
type judgedPods struct {
	pods []StalePod
	// owed are about to get a rollout, and tolerated are not. cached are served by their nodes in an earlier version.
	owed, tolerated, cached []string
}

func judgePods(f Facts) (j judgedPods) {
	home := f.View.Namespace
	for _, use := range f.View.Uses {
		entry, recorded := use.Find(f.Record(), home)
		if !recorded || use.Excluded || use.Kind == api.SecretProviderClass || decide.IsRootCA(use.Ref) {
			continue
		}
		unlisted := f.PodsUnlisted != ""
		if cached := onCachingNodes(f, use, entry); len(cached) > 0 || unlisted && entry.CachedOn != "" {
			j.pods = append(j.pods, cached...)
			j.cached = append(j.cached, entry.Ref)
			continue
		}

		behind := notFresh(f, use, entry)
		j.pods = append(j.pods, behind...)
		switch {
		case entry.Doubt.Until == 0, len(behind) == 0 && !unlisted:
		case entry.Doubt.NoRollout:
			j.tolerated = append(j.tolerated, entry.Ref)
		default:
			j.owed = append(j.owed, entry.Ref)
		}
	}
	j.pods = slices.Compact(j.pods)
	return j
}

// notFresh judges the pods by the record's doubt, or else by a write that the record does not have.
func notFresh(f Facts, use source.Use, entry api.Entry) (behind []StalePod) {
	var meta source.Meta
	object := f.Sources[use.Ref]
	if object != nil {
		meta = source.MetaOf(object, labels.Everything())
	}
	history := decide.HistoryOf(entry, meta, f.View.Pins.Parse(), f.Record().Key)
	var why string
	switch doubt := entry.Doubt; {
	case doubt.Until != 0 && doubt.From == api.Beginning:
		why = "it was created before the source's last write, and nothing says what that write changed"
	case doubt.Until != 0:
		why = "a container started after " + doubt.From.String() + ", when the source had other content for a while"
	case !doubt.Empty():
		history = pods.History{Doubtful: doubt.Join(api.Before(doubt.From)), Other: api.Before(doubt.From)}
		if object != nil {
			history.Doubtful.Until = api.SecondAfter(source.KeysWritten(object, use.Keys))
		}
		why = "it was created before the source changed"
	case object != nil && meta.Version != entry.Version && entry.Watch == api.Unwatched:
		history = pods.WrittenAt(api.SecondOf(source.KeysWritten(object, use.Keys)), meta.Untouched)
		why = "it was created before the last write of a source that is not watched"
	default:
		return nil
	}

	for _, pod := range f.Staying {
		switch pod.Judge(use, history) {
		case pods.Stale:
			behind = append(behind, StalePod{pod.Name, SourceName(use.Ref), PodStale, why})
		case pods.InDoubt:
			behind = append(behind, StalePod{pod.Name, SourceName(use.Ref), PodInDoubt, why})
		case pods.Fresh:
		}
	}
	return behind
}

// onCachingNodes lists the pods whose nodes serve an immutable source that has since been replaced.
func onCachingNodes(f Facts, use source.Use, entry api.Entry) (cached []StalePod) {
	nodes, verdict := entry.CachedOn, PodStale
	if object := f.Sources[use.Ref]; nodes == "" && object != nil {
		// The workload may be younger than the replacement, and then only other pods show it.
		// If it is older, the record shows that the content is the same.
		replaced := object.CreationTimestamp.Time
		if f.View.Created.Before(replaced) {
			return nil
		}
		nodes = api.NodesOf(f.Holders.NodesBefore(use.Ref, replaced))
		verdict = PodInDoubt
	}
	for _, pod := range f.Staying {
		if nodes.Has(pod.Node) && pod.Consumes(use.Ref) {
			why := "its node " + pod.Node + " still serves the immutable source that this one has replaced"
			cached = append(cached, StalePod{pod.Name, SourceName(use.Ref), verdict, why})
		}
	}
	return cached
}

// whichPods ends a detail.
func (e evidence) whichPods() string {
	var names []string
	for _, pod := range e.judged.pods {
		names = append(names, pod.Name)
	}
	if len(names) == 0 {
		return " (its pods could not be listed)"
	}
	return " (" + advice.Names(distinct(names)) + ")"
}

func servedFromCache(e evidence) verdict {
	v := because(Stale, "nodes still serve the old content of the immutable ", e.judged.cached)
	if v.state != "" {
		v.detail += e.whichPods()
		notice := advice.Cached(advice.Names(distinct(e.judged.cached)))
		v.troubles = troublesOf([]advice.Notice{notice}, Restamp(e.Name(), "audit"))
	}
	return v
}

// awaitsCleanNodes lets restamp wait tell when a workload that was scaled to zero may be scaled up again.
func awaitsCleanNodes(e evidence) verdict {
	if e.View.Progress.Phase != workload.Empty {
		return verdict{}
	}
	return because(Pending, "some node still has a pod that uses the replaced ", e.Record().Cached())
}

func podsInDoubt(e evidence) verdict {
	owed := because(Pending, "restamp is about to roll it, since some pods may have other content of ", e.judged.owed)
	v := because(Stale, "some pods may have other content of ", e.judged.tolerated)
	if v.state != "" {
		message := v.detail + e.whichPods() + ". This restarts the workload:"
		v.troubles = []Trouble{{advice.PodsStale, message, Restamp(e.Name(), "roll")}}
	}
	v.state, v.detail = cmp.Or(owed.state, v.state), cmp.Or(owed.detail, v.detail)
	if v.state != "" {
		v.detail += e.whichPods()
	}
	return v
}

func writeMissed(e evidence) verdict {
	if !decide.MissedWrite(e.Record(), e.View.Hash) {
		return verdict{}
	}
	return verdict{state: Pending, detail: "it was changed while restamp was away, and its pods are about to be checked"}
}
