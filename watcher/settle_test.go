package watcher

import (
	"cmp"
	"testing"
	"time"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/decide"
	"github.com/restamp/restamp/internal/source"
)

func TestSettling(t *testing.T) {
	type step struct {
		second  int
		content api.Digest
		want    int
	}
	for name, test := range map[string]struct {
		settle, pause int
		reason        decide.Reason
		// written is before the second 0, at which the watcher starts.
		written time.Time
		steps   []step
	}{
		"another reconcile does not restart it":    {settle: 5, steps: []step{{0, "a", 5}, {3, "a", 2}, {5, "a", 0}}},
		"a further change does":                    {settle: 5, steps: []step{{0, "a", 5}, {3, "b", 5}, {8, "b", 0}}},
		"up to ten times itself":                   {settle: 5, steps: []step{{0, "a", 5}, {48, "b", 2}, {50, "c", 0}}},
		"a pause does not restart":                 {settle: 5, pause: 60, steps: []step{{0, "a", 60}, {40, "b", 20}, {60, "b", 0}}},
		"it counts from a change before the start": {settle: 5, pause: 25, written: time.Unix(-13, 0), steps: []step{{0, "a", 13}, {13, "a", 0}}},
		"but not for a change that is seen later":  {settle: 5, pause: 25, written: time.Unix(-13, 0), steps: []step{{60, "a", 25}}},
		"zero is no wait":                          {steps: []step{{0, "a", 0}}},
		"but for a source that has gone":           {reason: decide.Vanished, steps: []step{{0, "", 30}, {30, "", 0}}},
	} {
		t.Run(name, func(t *testing.T) {
			var s settling
			for _, step := range test.steps {
				d := decide.Decision{Reason: cmp.Or(test.reason, decide.Changed), Triggers: []source.State{{Meta: source.Meta{Written: test.written}, Content: source.Content{Digest: step.content}}}}
				got := s.remaining(d, time.Duration(test.settle)*time.Second, time.Duration(test.pause)*time.Second, time.Unix(0, 0), time.Unix(int64(step.second), 0))
				if got != time.Duration(step.want)*time.Second {
					t.Errorf("at second %d: got %v, want %ds", step.second, got, step.want)
				}
			}
		})
	}
}
