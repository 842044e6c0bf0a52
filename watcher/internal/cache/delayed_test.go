package cache

import (
	"testing"
	"time"
)

// A watch that resumes delivers both writes at once, and they may have been nearly two seconds apart.
func TestDelayedWritesOfNeighbouringSecondsCount(t *testing.T) {
	for seen, want := range map[time.Time]bool{time.Unix(1001, 1e7): false, time.Unix(1001, 5e8): true, time.Unix(1004, 0): true} {
		got := Writes{{Since: 1000, latest: 1000, seen: seen}}.Add(Write{Since: 1001, latest: 1001, seen: seen})
		if got[0].Uncompared != want {
			t.Errorf("both seen at %v: got %+v, want uncompared: %t", seen, got, want)
		}
	}
}
