package gate

import (
	"testing"
	"time"

	"github.com/restamp/restamp/internal/api"
)

func TestOverwritten(t *testing.T) {
	for name, test := range map[string]struct {
		secondsAgo []int
		want       time.Duration
	}{
		"no drop":                       {nil, 0},
		"one replace":                   {[]int{1}, 0},
		"two that are far apart":        {[]int{20, 1}, 0},
		"a client that keeps replacing": {[]int{20, 10, 1}, 14 * time.Second},
		"once it has stopped":           {[]int{20, 15}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			in := Input{Now: mondayNoon}
			for _, seconds := range test.secondsAgo {
				in.Drops = in.Drops.Add(mondayNoon.Add(-time.Duration(seconds) * time.Second))
			}
			var want Wait
			if test.want > 0 {
				want = Wait{Reason: api.WaitOverwritten, Until: mondayNoon.Add(test.want)}
			}
			if got := Check(in); got != want {
				t.Errorf("got %+v, want %+v", got, want)
			}
		})
	}
}
