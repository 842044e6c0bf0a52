package gate

import (
	"time"

	"github.com/restamp/restamp/internal/api"
)

// dropInterval is ample for the watcher to put a record back, and for a busy client to drop it again.
const dropInterval = 15 * time.Second

// Drops are the recent writes that have left a workload with no hash and no record,
// as a replace does while the webhook is unreachable. The zero value is for none.
type Drops struct {
	last     time.Time
	repeated bool
}

// Add counts one at now.
func (d Drops) Add(now time.Time) Drops { return Drops{last: now, repeated: !d.Over(now)} }

// Over reports whether the last is too long ago to matter.
func (d Drops) Over(now time.Time) bool { return !now.Before(d.end()) }

func (d Drops) end() time.Time { return d.last.Add(dropInterval) }

// overwritten waits for a client that keeps replacing the workload. It would take each new hash back
// before the pods are replaced, so every try would restart some of them and finish nothing.
func overwritten(in Input) Wait {
	if in.Drops.repeated && !in.Drops.Over(in.Now) {
		return Wait{Reason: api.WaitOverwritten, Until: in.Drops.end()}
	}
	return Wait{}
}
