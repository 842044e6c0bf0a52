package webhook

import (
	"strings"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/workload"
)

// A stamp is all that the webhook maintains.
//
// Only the webhook writes the change-cause, because a field set at admission
// has no owner. Set by the watcher's patch, it would make the next server-side
// apply of a manifest with its own change-cause fail on a conflict.
type stamp struct {
	workload.Stamp
	// cause is empty unless it is restamp's own.
	cause string
}

func stampOf(object *workload.Object) stamp {
	s := stamp{Stamp: object.Stamp()}
	if cause := object.Metadata.Annotations[api.ChangeCauseAnnotation]; strings.HasPrefix(cause, api.CausePrefix) {
		s.cause = cause
	}
	return s
}

// restamped is the stamp after the watcher has patched in its part.
func restamped(r *request) stamp {
	next := stamp{Stamp: r.incoming.Stamp(), cause: stampOf(r.stored).cause}
	if record := recordOf(r.incoming); next.Hash != r.stored.Stamp().Hash && record.RolledBack() {
		next.cause = api.CausePrefix + "back from the failed rollout for " + advice.Names(record.Rollout.For)
	} else if next.Hash != r.stored.Stamp().Hash {
		changed := api.ChangedSources(recordOf(r.stored), recordOf(r.incoming))
		if len(changed) == 0 {
			// There was no record, or the change was reverted while the rollout waited.
			changed = []string{"config"}
		}
		next.cause = causeOf(changed)
	}
	return next
}

func causeOf(changed []string) string { return api.CausePrefix + advice.Cause(changed) }

// causeOfRelease is for a template that someone else has changed,
// so that the history does not put the rollout down to restamp.
func causeOfRelease(changed []string) string {
	if len(changed) == 0 {
		return ""
	}
	return api.CausePrefix + "a new pod template, which also picks up changes to " + advice.Names(changed)
}

// recordOf takes a record that cannot be read for none.
func recordOf(object *workload.Object) *api.Record {
	record, _ := object.Record()
	return record
}
