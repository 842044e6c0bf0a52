package gate

import (
	"cmp"
	"testing"
	"time"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/source"
)

func TestSettling(t *testing.T) {
	type step struct {
		second  int
		content string
		want    int
		// meets is what the rollout waits for next.
		meets api.Wait
	}
	for name, test := range map[string]struct {
		settle, pause int
		vanished      bool
		// written is before the second 0, at which the watcher starts.
		written time.Time
		steps   []step
	}{
		"another reconcile does not restart it":    {settle: 5, steps: []step{{0, "a", 5, ""}, {3, "a", 2, ""}, {5, "a", 0, ""}}},
		"a further change does":                    {settle: 5, steps: []step{{0, "a", 5, ""}, {3, "b", 5, ""}, {8, "b", 0, ""}}},
		"up to ten times itself":                   {settle: 5, steps: []step{{0, "a", 5, ""}, {48, "b", 2, ""}, {50, "c", 0, ""}}},
		"a pause does not restart":                 {settle: 5, pause: 60, steps: []step{{0, "a", 60, ""}, {40, "b", 20, ""}, {60, "b", 0, ""}}},
		"it counts from a change before the start": {settle: 5, pause: 25, written: time.Unix(-13, 0), steps: []step{{0, "a", 13, ""}, {13, "a", 0, ""}}},
		"but not for a change that is seen later":  {settle: 5, pause: 25, written: time.Unix(-13, 0), steps: []step{{60, "a", 25, ""}}},
		"zero is no wait":                          {steps: []step{{0, "a", 0, ""}}},
		"but for a source that has gone":           {vanished: true, steps: []step{{0, "", 30, ""}, {30, "", 0, ""}}},
		"a halt is followed by a fresh one": {settle: 5, steps: []step{
			{0, "a", 5, ""}, {5, "a", 0, api.WaitHalted}, {300, "b", 5, ""}, {302, "c", 5, ""}, {307, "c", 0, ""},
		}},
		"and so is a queue": {settle: 5, steps: []step{{0, "a", 5, ""}, {5, "a", 0, api.WaitSlot}, {300, "b", 5, ""}}},
		"but constant change keeps its place in one": {settle: 5, steps: []step{
			{0, "a", 5, ""}, {50, "b", 0, api.WaitSlot}, {52, "c", 0, api.WaitSlot},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			var s Settling
			seconds := func(n int) time.Duration { return time.Duration(n) * time.Second }
			timing := Timing{Settle: seconds(test.settle), Pause: seconds(test.pause), Leading: time.Unix(0, 0)}
			sources := []source.State{{Meta: source.Meta{Written: test.written}}}
			for _, step := range test.steps {
				now := timing.Leading.Add(seconds(step.second))
				wait := s.Check(Change{Fingerprint: step.content, Vanished: test.vanished, Sources: sources}, timing, now)
				if got := cmp.Or(wait.Until, now).Sub(now); got != seconds(step.want) {
					t.Errorf("at second %d: got %v, want %ds", step.second, got, step.want)
				}
				if wait.Reason == "" {
					s.Met(Wait{Reason: step.meets})
				}
			}
		})
	}
}
