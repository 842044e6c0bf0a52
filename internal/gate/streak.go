package gate

import "time"

const (
	// burst is how many writes may follow each other with no pause.
	burst        = 5
	longestPause = 10 * time.Minute
)

// A Streak counts writes in quick succession, such as rollouts. After the first few,
// each needs a pause, which starts at the interval and doubles. An interval of zero needs none.
type Streak struct {
	Last  time.Time
	Count int
}

// Next is the earliest time for another write.
func (s Streak) Next(interval time.Duration) time.Time {
	if pause := s.pause(interval); pause > 0 {
		return s.Last.Add(pause)
	}
	return time.Time{}
}

// Add counts a write at now, and takes one off for each quiet interval beyond the pause.
func (s Streak) Add(interval time.Duration, now time.Time) Streak {
	if s.Count == 0 || interval == 0 {
		return Streak{now, 1}
	}
	forgiven := max(now.Sub(s.Last)-s.pause(interval), 0) / interval
	s = Streak{now, max(s.Count-int(forgiven), 0)}
	// Counting beyond the longest pause would only lengthen the recovery.
	if s.pause(interval) < longestPause {
		s.Count++
	}
	return s
}

func (s Streak) pause(interval time.Duration) time.Duration {
	if s.Count < burst || interval == 0 {
		return 0
	}
	longest := max(longestPause, interval)
	d := interval
	for n := burst; n < s.Count && d < longest; n++ {
		d *= 2
	}
	return min(d, longest)
}
