package decide

import (
	"time"

	"github.com/restamp/restamp/internal/api"
)

const (
	// burst is how many rollouts may follow each other with no pause.
	burst        = 5
	longestPause = 10 * time.Minute
)

// pause is what must follow a streak of rollouts.
func pause(streak int, minInterval time.Duration) time.Duration {
	if streak < burst || minInterval == 0 {
		return 0
	}
	longest, d := max(longestPause, minInterval), minInterval
	for n := burst; n < streak && d < longest; n++ {
		d *= 2
	}
	return min(d, longest)
}

func coolsOff(last *api.Rollout, minInterval time.Duration) time.Time {
	if last == nil || pause(last.Streak, minInterval) == 0 {
		return time.Time{}
	}
	return last.At.Add(pause(last.Streak, minInterval))
}

// nextStreak adds a rollout at now, and forgives one for each interval of quiet beyond the pause.
func nextStreak(last *api.Rollout, minInterval time.Duration, now time.Time) int {
	if last == nil || minInterval == 0 {
		return 1
	}
	paused := pause(last.Streak, minInterval)
	forgiven := max(now.Sub(last.At)-paused, 0) / minInterval
	streak := max(last.Streak-int(forgiven), 0)
	if pause(streak, minInterval) >= longestPause {
		// Counting further would only lengthen the recovery.
		return streak
	}
	return streak + 1
}
