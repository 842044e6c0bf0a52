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
const maxValues = 10_000

// A Record lists a workload's sources as its pods got them.
type Record struct {
	Format int   `json:"v"`
	Key    KeyID `json:"key"`
	// Due is since when a rollout has been owed. Only a rollout clears it.
	Due time.Time `json:"due,omitzero"`
	// DueFor names the sources that called for it, and Waits says what keeps it.
	DueFor []string `json:"dueFor,omitempty"`
	Waits  Wait     `json:"waits,omitempty"`
	// HaltedBy names the dependent whose failure keeps it, as the workload would.
	HaltedBy string `json:"haltedBy,omitempty"`
	// Reported fingerprints the change that a dry run has reported.
	Reported string `json:"reported,omitempty"`
	// Checked marks the answer to a dry run by CheckManager. It is never stored.
	Checked bool `json:"checked,omitempty"`
	// Unhashed is whether some revision has had no hash, as after opting in a running workload.
	Unhashed bool `json:"unhashed,omitempty"`
	// Rollout is the last that restamp started, or an undo since.
	Rollout *Rollout `json:"rollout,omitempty"`
	Entries []Entry  `json:"sources"`
}

// A Rollout is what a new leader needs to know of one.
type Rollout struct {
	At  time.Time `json:"at"`
	For []string  `json:"for,omitempty"`
	// Streak counts the rollouts in quick succession, this one included.
	Streak int `json:"streak"`
	// Result is empty until it has ended, and stays so if the workload's status shows the completion for good.
	Result Result `json:"result,omitempty"`
	// Halts names the sources whose other dependents wait because this workload failed on their content.
	Halts []string `json:"halts,omitempty"`

	// Excused names those of For that changed while the workload was unhealthy.
	// A failure is not their fault, unless more pods than Unavailable then are.
	Excused     []string `json:"excused,omitempty"`
	Unavailable int32    `json:"unavailable,omitempty"`
	// Broken is whether the workload had failed or lost pods before, so that the rollout takes no slot.
	Broken bool `json:"broken,omitempty"`

	// Applied is whether the webhook started it, in a server-side apply.
	Applied bool `json:"applied,omitempty"`
	// Left is the hash that an undo went back from, if that revision had the declined content.
	Left Hash `json:"left,omitempty"`
}

// A Result is how a rollout ended. One that has failed may still complete.
type Result string

// The results.
const (
	ResultComplete Result = "complete"
	ResultFailed   Result = "failed"
	// ResultUndone means that someone went back to an earlier revision. The entries then
	// have the content that was live, so that it starts no rollout, and For names the sources that differ.
	ResultUndone Result = "undone"
)

// A Wait is what keeps a rollout from starting.
type Wait string

// The waits.
const (
	WaitHold        Wait = "hold"
	WaitWindow      Wait = "window"
	WaitFlapping    Wait = "flapping"
	WaitHalted      Wait = "halted"
	WaitSourceLimit Wait = "source-limit"
	WaitSlot        Wait = "slot"
	WaitListing     Wait = "listing"
	WaitBlocked     Wait = "blocked"
	WaitDryRun      Wait = "dry-run"
	// These two show in metrics, and are never stored.
	WaitSettling Wait = "settling"
	WaitError    Wait = "error"
)

// Waits lists them all.
func Waits() []Wait {
	return []Wait{WaitHold, WaitWindow, WaitFlapping, WaitHalted, WaitSourceLimit, WaitSlot, WaitListing, WaitBlocked, WaitDryRun, WaitSettling, WaitError}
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
	if last := r.LastRollout(); slices.ContainsFunc(slices.Concat(r.DueFor, last.For, last.Halts, last.Excused), isNoRef) || strings.Trim(r.HaltedBy, nameCharacters) != "" {
		return nil, errors.New("the record is damaged: a cause is not the name of a source")
	}
	return &r, nil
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
