package decide

import (
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/pods"
	"github.com/restamp/restamp/internal/source"
)

// An Outcome is what to write.
type Outcome string

// The outcomes.
const (
	Keep   Outcome = "keep"   // nothing
	Record Outcome = "record" // the record alone, which restarts nothing
	Roll   Outcome = "roll"   // a new hash, and the record
)

// A Reason explains an outcome: it is one of these, or an api.Wait. The set is closed, since it labels metrics.
type Reason string

// The reasons.
const (
	Current         Reason = "current"          // the pods have the config that triggers
	Unread          Reason = "unread"           // there is no telling before a read
	Blocked         Reason = "blocked"          // a required source or key is missing
	Changed         Reason = "changed"          // consumed content differs from the record
	Vanished        Reason = "vanished"         // an optional source has gone
	Due             Reason = "due"              // a rollout was put off earlier
	MissedAdmission Reason = "missed-admission" // the pods of an unstamped template may be older than a source
	Reverted        Reason = "reverted"         // content has changed back, and some container may have the other
	Unpinned        Reason = "unpinned"         // restamp roll asks for a revision that has the pins
	FirstRecord     Reason = "first-record"     // there was no readable record
	Rekeyed         Reason = "rekeyed"          // the record was made with another key
	SourcesMoved    Reason = "sources-moved"    // one was added, dropped, labelled or has arrived
	VersionsMoved   Reason = "versions-moved"   // same content at a new resourceVersion
	PodsJudged      Reason = "pods-judged"      // what the record says of the pods is out of date
	WaitMoved       Reason = "wait-moved"       // what the record says of a waiting rollout is out of date
	RolloutEnded    Reason = "rollout-ended"    // the record has yet to note the result
	ChangesMoved    Reason = "changes-moved"    // more is known of what has changed
	PodsStart       Reason = "pods-start"       // the template is new anyway
	Undone          Reason = "undone"           // an earlier revision is back
	OptedIn         Reason = "opted-in"
	NotOptedIn      Reason = "not-opted-in"
)

// A Decision says what to do about one workload.
type Decision struct {
	Outcome Outcome
	Reason  Reason
	// Unread lists the sources to read before deciding again. Until it is empty,
	// Hash and Record are not to be written.
	Unread []api.Ref
	// NeedsPods and NeedsHolders are whether those parts of Facts.Pods could change the decision.
	NeedsPods, NeedsHolders bool
	// Evictable are pods that are not ready, and whose replacement would make the rollout needless.
	Evictable []pods.Pod

	Hash api.Hash
	// Pins go with the hash: they change only when that does.
	Pins   api.Pins
	Record *api.Record
	// Previous is the record that the decision started from, or nil.
	Previous   *api.Record
	stored     *api.Record
	storedHash api.Hash
	storedPins api.Pins
	// pinnedToOld lists the sources that stay on their previous copy, because an undo rejected the new content.
	pinnedToOld       []string
	recordIfNoRollout *api.Record
	// entriesIfReloaded is nil unless refreshed files would bring the pods all that calls for the rollout.
	entriesIfReloaded []api.Entry

	// Triggers are the sources that call for the rollout.
	Triggers []source.State
	// Causes names those, and the ones that called for it while it waited.
	Causes []string
	// Doubted are those of the triggers that have the recorded content.
	Doubted  []api.Ref
	Troubles Troubles
}

// RecordIfNoRollout is the record for as long as no pod restarts. It is nil if there was no decision.
func (d Decision) RecordIfNoRollout() *api.Record { return d.recordIfNoRollout }

// OnlyFiles reports whether all that calls for the rollout is in files which the app can read again.
func (d Decision) OnlyFiles() bool { return d.entriesIfReloaded != nil }

// Troubles are what the workload's owner should hear about.
type Troubles struct {
	// Missing sources are required or included, and absent or short of a key.
	Missing []source.State
	// Unwatched sources can change without a rollout, and nobody said they should.
	Unwatched []source.State
	// Newer sources were written after the template of a workload that opts in.
	Newer []source.State
	// Misspelled sources have complaints about their restamp.io keys.
	Misspelled []source.State
	// InDoubt are those of which some pods may have other content, with no rollout to come. PodsInDoubt names the pods.
	InDoubt     []source.State
	PodsInDoubt []string
	// Cached sources have replaced an immutable one that some nodes still serve.
	Cached []source.State
}

// IsRootCA reports whether the source is kube-root-ca.crt,
// which is in every namespace and belongs to the control plane.
func IsRootCA(ref api.Ref) bool { return ref.Kind == api.ConfigMap && ref.Name == "kube-root-ca.crt" }

func (t *Troubles) note(f finding) {
	use := f.Use
	absent := f.Presence != source.Present || f.Depth == source.Unseen && f.ifNoRollout.IsZero()
	switch {
	case IsRootCA(use.Ref), absent && use.OnlyListed() && f.ifNoRollout.Digest != "":
	case f.Lacking(), absent && use.Via&source.Include != 0:
		t.Missing = append(t.Missing, f.State)
	case !absent && !use.Excluded && f.ifNoRollout.Watch == api.Unwatched:
		t.Unwatched = append(t.Unwatched, f.State)
	}
	if len(f.Meta.Complaints) > 0 {
		t.Misspelled = append(t.Misspelled, f.State)
	}
	if f.verdict == quiet && len(f.behind) > 0 {
		t.InDoubt = append(t.InDoubt, f.State)
		t.PodsInDoubt = api.Union(t.PodsInDoubt, pods.Names(f.behind))
	}
	if f.ifNoRollout.CachedOn != "" {
		t.Cached = append(t.Cached, f.State)
	}
}
