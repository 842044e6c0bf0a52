package model

import (
	"testing"
	"time"
)

func TestPatchThatIsUndoneInAGapOfTheWatch(t *testing.T) {
	faults := play(t, []step{
		{"create a source", func(w *world) { w.write(w.sources[0], consumedKey, "x") }},
		{"create its dependent unstamped, and lose sight of it as the watcher records it", func(w *world) {
			w.webhookDown, w.afterRead = true, func() { w.logs["deployments"].delayed = true }
			w.apps[0].uses[0] = whole
			w.apply(w.apps[0], true)
		}},
		{"drop the record", func(w *world) { w.apply(w.apps[0], true) }},
		{"change the source", func(w *world) { w.write(w.sources[0], consumedKey, "y") }},
		{"list anew, with no further write to prompt a reconcile", func(w *world) {
			w.logs["deployments"].expiries++
			w.logs["deployments"].delayed = false
			w.pass(time.Minute)
			w.finish(w.apps[0])
			w.checkAtRest()
		}},
	})
	if len(faults) > 0 {
		t.Error(faults)
	}
}
