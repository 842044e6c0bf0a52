package decide

import (
	"testing"

	"github.com/restamp/restamp/internal/api"
)

func TestWaitingAndDryRun(t *testing.T) {
	a := secret("a")
	for name, test := range map[string]struct {
		instead     func(Decision) Decision
		afterRevert string
	}{
		"postponed": {func(d Decision) Decision { return d.Postponed(api.WaitHold, "", specWritten) }, "roll due old@3"},
		"dry run":   {func(d Decision) Decision { return d.DryRun(specWritten) }, "record wait-moved old@3"},
	} {
		stored := recordOf(all{a})
		reconcile := func(s state) Decision {
			f := factsOf(Reconcile, all{s})
			f.Record = stored
			return Decide(f)
		}
		first := test.instead(reconcile(a.changed()))
		if first.Outcome != Record || first.Hash != "stored" || first.Record.Entries[0].Digest != "old" {
			t.Errorf("%s: got %s with the hash %s", name, summary(first), first.Hash)
		}
		stored = first.Record
		if second := test.instead(reconcile(a.changed())); second.Outcome != Keep {
			t.Errorf("%s again: got %s", name, summary(second))
		}
		if got := summary(reconcile(a.at("3", "old"))); got != test.afterRevert {
			t.Errorf("%s and reverted: got %s, want %s", name, got, test.afterRevert)
		}
	}
}

func TestRecordNotesOnlyAChangeThatSettlesForLong(t *testing.T) {
	a := secret("a")
	f := factsOf(Reconcile, all{a.changed()})
	f.Record = recordOf(all{a})
	f.Sources[0].Writes.Since = written
	if d := Decide(f).Settling(false); d.Outcome != Keep {
		t.Errorf("an ordinary change: got %s", summary(d))
	}

	d := Decide(f).Settling(true)
	if entry := d.Record.Entries[0]; d.Outcome != Record || entry.Digest != "old" || entry.Doubt.From != written {
		t.Errorf("a change that lasts: got %s with the doubt %+v", summary(d), entry.Doubt)
	}
	f.Record = d.Record
	if d := Decide(f).Settling(true); d.Outcome != Keep {
		t.Errorf("once it is noted: got %s", summary(d))
	}
}
