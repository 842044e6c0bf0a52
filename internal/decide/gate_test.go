package decide

import (
	"slices"
	"testing"
	"time"

	"github.com/restamp/restamp/internal/api"
)

var mondayNoon = time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)

func TestGate(t *testing.T) {
	const open, closed = "Mon", "Tue"
	for name, test := range map[string]struct {
		policies []api.Policy
		want     api.Wait
	}{
		"nothing in the way":         {},
		"a hold anywhere holds":      {[]api.Policy{{Hold: "false"}, {}, {Hold: "Yes"}}, api.WaitHold},
		"an unreadable hold holds":   {[]api.Policy{{Hold: "ture"}}, api.WaitHold},
		"the nearest window opens":   {[]api.Policy{{}, {Window: open}, {Window: closed}}, ""},
		"the nearest window closes":  {[]api.Policy{{Window: closed}, {Window: open}}, api.WaitWindow},
		"an unreadable window holds": {[]api.Policy{{Window: "nights"}}, api.WaitWindow},
	} {
		if got := Gate(GateInput{Now: mondayNoon, Policies: test.policies}); got.Wait != test.want {
			t.Errorf("%s: got %+v, want %q", name, got, test.want)
		}
	}
}

func TestFlapping(t *testing.T) {
	c := GateInput{Now: mondayNoon, MinInterval: 30 * time.Second}
	waits := func(rollouts int) (seconds []int) {
		for range rollouts {
			asked := c.Now
			if delay := Gate(c); delay.Wait == api.WaitFlapping {
				c.Now = delay.Until
			}
			seconds = append(seconds, int(c.Now.Sub(asked).Seconds()))
			c.Last = Decision{Record: &api.Record{}}.Started(api.Rollout{At: c.Now}, c).Record.LastRollout()
		}
		return seconds
	}
	if got, want := waits(13), []int{0, 0, 0, 0, 0, 30, 60, 120, 240, 480, 600, 600, 600}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	c.Now = c.Now.Add(15 * time.Minute)
	if got, want := waits(6), []int{0, 0, 0, 0, 0, 30}; !slices.Equal(got, want) {
		t.Errorf("after quiet: got %v, want %v", got, want)
	}
	c.MinInterval = 0
	if got := waits(9); slices.Max(got) != 0 {
		t.Errorf("turned off: got %v", got)
	}
}

func TestWaitingAndDryRun(t *testing.T) {
	a := secret("a")
	for name, test := range map[string]struct {
		instead     func(Decision) Decision
		afterRevert string
	}{
		"postponed": {func(d Decision) Decision { return d.Postponed(Delay{Wait: api.WaitHold}, mondayNoon) }, "roll due old@3"},
		"dry run":   {func(d Decision) Decision { return d.DryRun(mondayNoon) }, "record wait-moved old@3"},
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
