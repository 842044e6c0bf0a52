package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
)

// RecordFormat is the version that this build reads and writes.
const RecordFormat = 1

// maxValues bounds the cost of a record, which a tenant can write. It is twice what the most sources need.
const maxValues = 20_000

// A Record lists a workload's sources as its pods got them.
type Record struct {
	Format int   `json:"v"`
	Key    KeyID `json:"key"`
	// Hash is that of the pod template that the record is about. Any other shows a write that the webhook has missed.
	Hash Hash `json:"hash,omitempty"`
	// HashReused is whether content has been recorded with no new hash. Pods of an earlier revision may then have
	// the same hash and other content.
	HashReused bool `json:"hashReused,omitempty"`
	// Due is since when a rollout has been owed.
	Due time.Time `json:"due,omitzero"`
	// DueFor names the sources that called for it, and Waits says what keeps it.
	DueFor []string `json:"dueFor,omitempty"`
	Waits  Wait     `json:"waits,omitempty"`
	// HaltedBy names the workload that keeps it, as this one would: a dependent that has failed, or one that comes first.
	HaltedBy string `json:"haltedBy,omitempty"`
	// Reported fingerprints the change that a dry run has reported.
	Reported string `json:"reported,omitempty"`
	// Checked marks the answer to a dry run by CheckManager. It is never stored.
	Checked bool `json:"checked,omitempty"`
	// Unhashed is whether some revision has had no hash, as after opting in a running workload.
	Unhashed bool `json:"unhashed,omitempty"`
	// Starting is whether the pods have yet to come up on the template,
	// for a kind whose status cannot tell that from a later crash.
	Starting bool `json:"starting,omitempty"`
	// Referrer is the strategy of the Argo Rollout that takes this Deployment's template, if one does.
	Referrer Strategy `json:"referrer,omitempty"`
	// Rollout is the last that restamp started, or an undo since.
	Rollout *Rollout `json:"rollout,omitempty"`
	// Changes are those behind the rollout that waits, or else behind the last one.
	Changes []Change `json:"changes,omitempty"`
	Entries []Entry  `json:"sources"`
}

// A Wait is what keeps a rollout from starting.
type Wait string

// The waits.
const (
	WaitHold        Wait = "hold"
	WaitWindow      Wait = "window"
	WaitFlapping    Wait = "flapping"
	WaitOverwritten Wait = "overwritten"
	WaitHalted      Wait = "halted"
	WaitSourceLimit Wait = "source-limit"
	WaitSlot        Wait = "slot"
	WaitListing     Wait = "listing"
	WaitBlocked     Wait = "blocked"
	WaitDryRun      Wait = "dry-run"
	WaitOrder       Wait = "order"
	WaitJob         Wait = "job"
	// These two show in metrics, and are never stored.
	WaitSettling Wait = "settling"
	WaitError    Wait = "error"
)

// Waits lists them all.
func Waits() []Wait {
	return []Wait{
		WaitHold,
		WaitWindow,
		WaitFlapping,
		WaitOverwritten,
		WaitHalted,
		WaitSourceLimit,
		WaitSlot,
		WaitListing,
		WaitBlocked,
		WaitDryRun,
		WaitOrder,
		WaitJob,
		WaitSettling,
		WaitError,
	}
}

// ParseRecord reads the annotation.
func ParseRecord(text string) (*Record, error) {
	if strings.Count(text, ",") > maxValues {
		return nil, errors.New("the record is damaged: it is longer than any that restamp writes")
	}
	var r Record
	if err := json.Unmarshal([]byte(text), &r); err != nil {
		return nil, fmt.Errorf("the record is damaged: %w", err)
	}
	if r.Format != RecordFormat {
		return nil, fmt.Errorf("the record has format %d, and this restamp reads %d", r.Format, RecordFormat)
	}
	if r.Key == "" || r.Entries == nil {
		return nil, errors.New("the record is damaged: it lacks its key or its sources")
	}
	last := r.LastRollout()
	causes := slices.Concat(r.DueFor, last.For, last.Halts, last.ChangedWhileUnhealthy, last.PinnedToOld)
	if slices.ContainsFunc(causes, isNoRef) || strings.Trim(r.HaltedBy, nameCharacters) != "" {
		return nil, errors.New("the record is damaged: a cause is not the name of a source")
	}
	if implausible(r.Due) || implausible(last.At) || last.Reload != nil && implausible(last.Reload.ConfirmAfter) {
		return nil, errors.New("the record is damaged: it has a time that restamp does not write")
	}
	r.Changes = slices.DeleteFunc(r.Changes[:min(len(r.Changes), MaxChanges)], Change.forged)
	return &r, nil
}

// implausible is for a time that could not be written as JSON again, once a pause has been added to it.
func implausible(t time.Time) bool {
	const lastYear = 9000
	_, unwritable := t.MarshalText()
	return unwritable != nil || t.Year() > lastYear
}

const nameCharacters = "abcdefghijklmnopqrstuvwxyz0123456789-./"

// isNoRef keeps a tenant's own text out of the logs and notifications that all share.
func isNoRef(cause string) bool {
	const longest = len("/configmap/") + validation.DNS1123LabelMaxLength + validation.DNS1123SubdomainMaxLength
	return len(cause) > longest || strings.Trim(cause, nameCharacters) != ""
}

// String is the annotation's value.
func (r *Record) String() string {
	// Only a year beyond 9999 could fail, and Parse admits none.
	text, _ := json.Marshal(r)
	return string(text)
}

// LastRollout is zero if there is no record, or no rollout in it.
func (r *Record) LastRollout() Rollout {
	if r == nil || r.Rollout == nil {
		return Rollout{}
	}
	return *r.Rollout
}

// RolledBack reports whether the pods are of an earlier revision, and lack the recorded content.
func (r *Record) RolledBack() bool { return r.LastRollout().Result == ResultUndone }

// Declined names the sources whose recorded content the pods lack, because of an undo.
func (r *Record) Declined() []string {
	if r.RolledBack() {
		return r.Rollout.For
	}
	return r.LastRollout().PinnedToOld
}

// Cached names the sources of which some nodes serve earlier content.
func (r *Record) Cached() (refs []string) {
	if r != nil {
		for _, e := range r.Entries {
			if e.CachedOn != "" {
				refs = append(refs, e.Ref)
			}
		}
	}
	return refs
}

// Find returns the entry for the same keys of the same source.
func (r *Record) Find(like Entry) (Entry, bool) {
	if r != nil {
		for _, e := range r.Entries {
			if e.Ref == like.Ref && e.Keys == like.Keys {
				return e, true
			}
		}
	}
	return Entry{}, false
}

// Add appends an entry, without its tags if the record has no room for them.
func (r *Record) Add(entry Entry) {
	tags := entry.Tags.Count()
	for _, e := range r.Entries {
		tags += e.Tags.Count()
	}
	if tags > MaxTags {
		entry.Tags = ""
	}
	r.Entries = append(r.Entries, entry)
}

// Digests lists each entry's digest.
func (r *Record) Digests() []Digest {
	digests := make([]Digest, len(r.Entries))
	for i, e := range r.Entries {
		digests[i] = e.Digest
	}
	return digests
}

// ChangedSources names the sources that both records have, with different content.
func ChangedSources(before, after *Record) []string {
	if after == nil {
		return nil
	}
	var refs []string
	for _, now := range after.Entries {
		if then, ok := before.Find(now); ok && !then.SameContent(now) && !consentWithdrawn(then, now) {
			refs = append(refs, now.Ref)
		}
	}
	return slices.Compact(refs)
}

// consentWithdrawn is whether a source in another namespace may merely have withdrawn its consent.
func consentWithdrawn(then, now Entry) bool {
	return strings.Count(now.Ref, "/") > 1 && now.IsZero() && then.Watch != Watched
}
