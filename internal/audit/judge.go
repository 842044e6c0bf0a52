package audit

import (
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/pods"
	"github.com/restamp/restamp/internal/source"
)

// A consumer is one use by one container.
type consumer struct {
	pod       pods.Pod
	lineage   lineage
	container pods.Container
	// use names the source, even if the container names a pinned copy of it.
	use    source.Use
	pinned bool
}

// A judgement is zero for a consumer that is fresh.
type judgement struct {
	verdict pods.Verdict
	reason  Reason
	// at is the time that the reason is about, if it has one.
	at api.Second
}

func (j judgement) fresh() bool { return j.verdict == pods.Fresh }

func judged(verdict pods.Verdict, reason Reason, at api.Second) judgement {
	if verdict == pods.Fresh {
		return judgement{}
	}
	return judgement{verdict: verdict, reason: reason, at: at}
}

// judge leaves out what the node may have cached, which depends on other pods. See immutable.go.
func (a *Audit) judge(c consumer) judgement {
	s, exists := a.sources[c.use.Ref]
	switch {
	case !exists:
		return a.judgeMissing(c)
	case c.pinned:
		return a.judgePinned(c)
	}

	byTimes := a.judgeByTimes(c, s)
	stamped := a.stampedUse(c.pod, c.lineage.workload, c.use)
	if stamped == nil || stamped.entry.Version != s.Version || stamped.entry.Digest == "" {
		return byTimes
	}
	// The pod was created on today's content, which has stood since but for the record's doubt.
	doubt := stamped.entry.Doubt
	verdict := c.container.Judge(c.use, pods.History{Doubtful: doubt.Period})
	if verdict != pods.Fresh && (doubt.From == api.Beginning || doubt.Until == 0) {
		// Such a doubt knows no more than the metadata does.
		return byTimes
	}
	return judged(verdict, PassingValue, doubt.From)
}

// judgeByTimes goes by the source's metadata, and by the changes that any workload's record has seen.
func (a *Audit) judgeByTimes(c consumer, s *sourceFacts) judgement {
	written := s.written(c.use.Keys)
	seen := a.changesTo(c.use)
	if seen.undated {
		written = max(written, seen.noticed)
	}
	history := pods.WrittenAt(written, written == s.created() && seen.after == 0)
	history.Other = api.Before(seen.after)

	switch verdict := c.container.Judge(c.use, history); {
	case verdict == pods.Stale:
		return judged(verdict, Changed, seen.after)
	case s.undated():
		return judged(pods.InDoubt, Undated, 0)
	case written == api.SecondOf(c.pod.Created):
		return judged(verdict, SameSecond, written)
	default:
		return judged(verdict, Written, written)
	}
}

// changesTo joins the records' evidence that the use's content has changed.
func (a *Audit) changesTo(use source.Use) change {
	key := selectedKeys{use.Ref, use.Keys}
	joined, known := a.changes[key]
	if known || len(a.recorded[use.Ref]) == 0 {
		return joined
	}
	for _, recorded := range a.recorded[use.Ref] {
		if recorded.affects(use.Keys) {
			joined.after = max(joined.after, recorded.change.after)
			joined.noticed = max(joined.noticed, recorded.change.noticed)
			joined.undated = joined.undated || recorded.change.undated
		}
	}
	a.changes[key] = joined
	return joined
}

// selectedKeys are some keys of a source.
type selectedKeys struct {
	api.Ref
	keys source.KeySet
}

// judgeMissing passes an optional source unless a record shows that it once existed.
// Nothing else tells one that was deleted from one that was never there, and no restart would end that doubt.
func (a *Audit) judgeMissing(c consumer) judgement {
	started := c.container.During(c.use).Until != 0
	switch {
	case c.pinned, c.use.Required && started:
		return judged(pods.Stale, Missing, 0)
	case c.use.Required:
		return judged(pods.InDoubt, Missing, 0)
	}

	if stamped := a.stampedUse(c.pod, c.lineage.workload, c.use); stamped != nil {
		if stamped.entry.IsZero() {
			return judged(c.container.Judge(c.use, pods.History{Doubtful: stamped.entry.Doubt.Period}), Missing, 0)
		}
		return judged(pods.InDoubt, Missing, 0)
	}
	if seen := a.changesTo(c.use); seen.after != 0 {
		history := pods.History{Doubtful: api.Before(seen.noticed + 1), Other: api.Before(seen.after)}
		return judged(c.container.Judge(c.use, history), Missing, 0)
	}
	a.absentOptional[c.use.Ref] = true
	return judgement{}
}

// judgePinned holds the pod's pin against the digest that some record has for the live source.
// The copy's age proves nothing, since a copy can be made from an earlier one.
func (a *Audit) judgePinned(c consumer) judgement {
	pins := c.pod.Pins.Parse()
	verdict := pods.InDoubt
	for _, recorded := range a.recorded[c.use.Ref] {
		pin, found := pins.Find(recorded.entry)
		if !found || !covers(recorded.keys, c.use.Keys) || recorded.entry.Digest == "" {
			continue
		}
		live := a.isLive(c.use.Ref, recorded.entry)
		same := pin.Digest == recorded.entry.Digest
		switch {
		case live && same:
			return judgement{}
		case !recorded.affects(c.use.Keys) && !covers(c.use.Keys, recorded.keys):
			// The key that differs may be another container's.
		case live && pins.Key == recorded.key, !live && same && recorded.change.after != 0:
			verdict = pods.Stale
		}
	}
	return judged(verdict, Pinned, 0)
}
