package decide

import (
	"slices"
	"testing"
	"time"

	"github.com/restamp/restamp/internal/api"
)

var mondayNoon = time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)

func TestMayRoll(t *testing.T) {
	const open, closed = "Mon", "Tue"
	for name, test := range map[string]struct {
		GateInput
		full bool
		want api.Wait
	}{
		"nothing in the way":            {},
		"a hold anywhere holds":         {GateInput: GateInput{Policies: []api.Policy{{Hold: "false"}, {}, {Hold: "Yes"}}}, want: api.WaitHold},
		"an unreadable hold holds":      {GateInput: GateInput{Policies: []api.Policy{{Hold: "ture"}}}, want: api.WaitHold},
		"the nearest window opens":      {GateInput: GateInput{Policies: []api.Policy{{}, {Window: open}, {Window: closed}}}},
		"the nearest window closes":     {GateInput: GateInput{Policies: []api.Policy{{Window: closed}, {Window: open}}}, want: api.WaitWindow},
		"an unreadable window holds":    {GateInput: GateInput{Policies: []api.Policy{{Window: "nights"}}}, want: api.WaitWindow},
		"no slot":                       {full: true, want: api.WaitSlot},
		"no slot, and none is needed":   {GateInput: GateInput{Idle: true}, full: true},
		"no slot, but it may be a fix":  {GateInput: GateInput{InFlight: true}, full: true},
		"a source with room":            {GateInput: GateInput{Loads: []Load{{Limit: 2, Busy: 1}}}},
		"a source with none":            {GateInput: GateInput{Loads: []Load{{Limit: 2, Busy: 2}}, InFlight: true}, want: api.WaitSourceLimit},
		"a failure halts":               {GateInput: GateInput{Loads: []Load{{Limit: 2, Busy: 1, Failed: true}}, Idle: true}, want: api.WaitHalted},
		"but not those already reached": {GateInput: GateInput{Loads: []Load{{Limit: 1, Busy: 1, Failed: true, Own: true}}}},
	} {
		c := test.GateInput
		c.Now, c.SlotFree = mondayNoon, !test.full
		if got := MayRoll(c); got.Wait != test.want {
			t.Errorf("%s: got %+v, want %q", name, got, test.want)
		}
	}
}

func TestFlapping(t *testing.T) {
	c := GateInput{Now: mondayNoon, MinInterval: 30 * time.Second, SlotFree: true}
	waits := func(rollouts int) (seconds []int) {
		for range rollouts {
			asked := c.Now
			if delay := MayRoll(c); delay.Wait == api.WaitFlapping {
				c.Now = delay.Until
			}
			seconds = append(seconds, int(c.Now.Sub(asked).Seconds()))
			c.Last = Decision{Record: &api.Record{}}.Started(c).Record.Rollout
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

func TestWaitingAndRehearsing(t *testing.T) {
	a := secret("a")
	for name, test := range map[string]struct {
		instead     func(Decision) Decision
		afterRevert string
	}{
		"postponed": {func(d Decision) Decision { return d.Postponed(api.WaitHold, mondayNoon) }, "roll due old@3"},
		"rehearsed": {func(d Decision) Decision { return d.DryRun(mondayNoon) }, "record wait-moved old@3"},
	} {
		stored := recordOf(all{a}).String()
		review := func(s state) Decision {
			f := factsOf(Reconcile, all{s})
			f.Record = stored
			return Decide(f)
		}
		first := test.instead(review(a.changed()))
		if first.Outcome != Record || first.Hash != "stored" || first.Record.Entries[0].Digest != "old" {
			t.Errorf("%s: got %s with the hash %s", name, summary(first), first.Hash)
		}
		stored = first.Record.String()
		if second := test.instead(review(a.changed())); second.Outcome != Keep {
			t.Errorf("%s again: got %s", name, summary(second))
		}
		if got := summary(review(a.at("3", "old"))); got != test.afterRevert {
			t.Errorf("%s and reverted: got %s, want %s", name, got, test.afterRevert)
		}
	}
}
