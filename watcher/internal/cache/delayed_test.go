package cache

import (
	"testing"
	"time"

	"github.com/restamp/restamp/internal/source"
)

// A watch that resumes delivers both writes at once, and they may have been nearly two seconds apart.
func TestDelayedWritesOfNeighbouringSecondsCount(t *testing.T) {
	for seen, want := range map[time.Time]bool{time.Unix(1001, 1e7): false, time.Unix(1001, 5e8): true, time.Unix(1004, 0): true} {
		got := Writes{{Since: 1000, first: 1000, last: 1000, seen: seen}}.Add(Write{Since: 1001, first: 1001, last: 1001, seen: seen})
		if got[0].Uncompared != want {
			t.Errorf("both seen at %v: got %+v, want uncompared: %t", seen, got, want)
		}
	}
}

// The source has changed, and has changed back by the time that a slow read arrives.
func TestReadThatOvertakesTheWatchCounts(t *testing.T) {
	seen := time.Unix(1000, 1e8)
	write := Write{Since: 1000, first: 1000, last: 1000, seen: seen}
	hides := func(written int64) bool {
		var read source.State
		read.Meta.Written = time.Unix(written, 0)
		return write.MayHide(read, seen.Add(2*time.Second))
	}
	if !hides(1001) {
		t.Error("a version of the next second does not count")
	}
	if hides(1000) {
		t.Error("the delivered version itself counts")
	}
}
