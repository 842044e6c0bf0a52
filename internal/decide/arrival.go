package decide

import (
	"slices"
	"time"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/pods"
	"github.com/restamp/restamp/internal/rollout"
	"github.com/restamp/restamp/internal/source"
)

// A change calls for no rollout if the pods have the new content already. They can if their template
// is younger than the change, or if the change restores what they had before an undo.

// judgeChange lists the pods only in those cases, so an ordinary change costs no request.
func (f *Facts) judgeChange(found *finding, then api.Entry, stored *api.Record) {
	live := found.ifRolled.Digest
	pin, pinned := f.pins.Find(then)
	declined := slices.Contains(stored.Declined(), then.Ref)
	restored := declined && (pinned || then.Earlier != api.Earlier{} && then.Earlier.Digest == live)
	young := f.Releasing || found.Writes.Order != source.AfterTemplate || MissedWrite(stored, f.Hash)
	switch {
	case pinned && pin.Digest != live, !restored && !young, f.Pods.Unknowable, found.Snapshot == nil:
		return
	case !f.Pods.Listed:
		found.needsPods = true
		return
	}

	history := pods.History{Doubtful: api.Period{From: api.Beginning}, Digest: live}
	if !found.mayHaveLostKey(then) {
		history.Doubtful.Until = found.arrived()
	}
	for _, pod := range f.Pods.Staying {
		own := history
		if restored && then.Earlier.Digest == live && pod.Hash == then.Earlier.Hash {
			own.Doubtful.From = then.Earlier.Until
		}
		if pod.Judge(found.Use, own) != pods.Fresh {
			found.behind = append(found.behind, pod)
		}
	}
	if len(found.behind) == 0 {
		found.accept()
	}
}

// mayHaveLostKey reports whether the change may have removed a key, which moves no time in managedFields.
func (found *finding) mayHaveLostKey(then api.Entry) bool {
	if len(found.Use.Keys.List()) == 1 {
		return found.Content.Digest == ""
	}
	_, removed := found.Content.Tags.Since(then.Tags)
	return then.Digest != "" && (then.Tags == "" || removed > 0)
}

// accept records the live content with no rollout.
func (found *finding) accept() {
	found.verdict = quiet
	found.ifRolled.Earlier = api.Earlier{}
	found.ifNoRollout = *found.ifRolled
	found.cleared = true
	found.accepted = true
}

// evictable returns the pods whose replacement would make the rollout needless, if there are such.
// That is so while a release has no ready pod, since nothing that serves is taken away.
func (f *Facts) evictable(findings []finding) (behind []pods.Pod) {
	if !f.Releasing || slices.ContainsFunc(f.Pods.Staying, func(p pods.Pod) bool { return p.Ready }) {
		return nil
	}
	for _, found := range findings {
		switch {
		case found.verdict == quiet:
		case found.verdict != changed, len(found.behind) == 0:
			return nil
		}
		for _, pod := range found.behind {
			listed := slices.ContainsFunc(behind, func(other pods.Pod) bool { return other.UID == pod.UID })
			if found.verdict == changed && !listed {
				behind = append(behind, pod)
			}
		}
	}
	return behind
}

// settle takes out of the record what it owed for the sources whose content the pods turn out to have.
func settle(record *api.Record, findings []finding) {
	var cleared, accepted, open []string
	for _, found := range findings {
		ref := found.ifNoRollout.Ref
		switch {
		case found.cleared:
			cleared = append(cleared, ref)
		case found.verdict != quiet, !found.ifNoRollout.Doubt.Empty():
			open = append(open, ref)
		}
		if found.accepted {
			accepted = append(accepted, ref)
		}
	}

	if owed := api.Without(record.DueFor, api.Without(cleared, open)); len(owed) < len(record.DueFor) {
		record.DueFor = owed
		if len(owed) == 0 {
			record.Due = time.Time{}
			record.Changes = nil
		}
	}
	if len(accepted) > 0 {
		record.HashReused = true
		record.Rollout = rollout.Accept(record.Rollout, api.Without(accepted, open))
	}
}
