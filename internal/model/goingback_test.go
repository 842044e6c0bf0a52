package model

import (
	"testing"
	"time"
)

func TestUndoGivesUpItsPlaceOnceTheSourceIsIgnored(t *testing.T) {
	faults := play(t, []step{
		{"create two dependents of a limited source", func(w *world) {
			w.sources[0].limited = true
			w.write(w.sources[0], consumedKey, "x")
			for _, a := range w.apps[:2] {
				a.uses[0] = whole
				w.apply(a, false)
				w.finish(a)
			}
		}},
		{"change it, with the second held", func(w *world) {
			w.apps[1].held = true
			w.apply(w.apps[1], false)
			w.write(w.sources[0], consumedKey, "y")
			w.pass(10 * time.Second)
		}},
		{"undo the first", func(w *world) { w.undo(w.apps[0]) }},
		{"have the source ignored", func(w *world) { w.label(w.sources[0], "false") }},
		{"change it again", func(w *world) { w.write(w.sources[0], consumedKey, "z") }},
		{"release the second", func(w *world) {
			w.apps[1].held = false
			w.apply(w.apps[1], false)
			w.pass(time.Minute)
			if record := recordOf(w.apps[1].stored); !record.Due.IsZero() {
				w.failf("the second still waits: %s", record)
			}
		}},
	})
	if len(faults) > 0 {
		t.Error(faults)
	}
}

func TestUndoOfAnUndoDoubtsTheSourcesThatWentUnfollowed(t *testing.T) {
	consume := func(uses [sourceCount]usage) func(*world) {
		return func(w *world) {
			w.apps[0].kind, w.apps[0].uses = daemonSet, uses
			w.apply(w.apps[0], true)
		}
	}
	undo := step{"undo", func(w *world) { w.undo(w.apps[0]) }}
	faults := play(t, []step{
		{"create a DaemonSet", consume([sourceCount]usage{0: whole})},
		{"have it consume another source", consume([sourceCount]usage{2: optional})},
		{"change that", func(w *world) { w.write(w.sources[2], consumedKey, "x") }},
		undo, undo,
	})
	if len(faults) > 0 {
		t.Error(faults)
	}
}
