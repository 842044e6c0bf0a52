package webhook

import (
	"cmp"
	"fmt"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
)

// undoWarnings covers what surprises people about kubectl rollout undo: it
// cannot restore config, and it brings back the revision's annotations.
func undoWarnings(r *request, v verdict) []string {
	if r.stored == nil {
		return nil
	}
	var warnings []string
	incoming, stored := r.incoming.Stamp(), r.stored.Stamp()
	goesBack := incoming.Hash != "" && incoming.Hash != stored.Hash && incoming.Hash != v.stamp.Hash
	if goesBack {
		differing := advice.Names(api.ChangedSources(recordOf(r.incoming), cmp.Or(v.record, recordOf(r.stored))))
		if incoming.Record == stored.Record {
			// Only a Deployment's revisions keep the record that they started with.
			differing = "its ConfigMaps and Secrets"
		}
		if differing != "" {
			warnings = append(warnings, fmt.Sprintf("going back to a revision does not bring back its config: restore %.200q as it was then", differing))
		}
	}

	if goesBack || !r.sameTemplate {
		for _, key := range []string{api.HoldAnnotation, api.WindowAnnotation, api.ExcludeAnnotation} {
			before, had := r.stored.Metadata.Annotations[key]
			after, has := r.incoming.Metadata.Annotations[key]
			switch {
			case has && before != after:
				warnings = append(warnings, fmt.Sprintf("this change of the pod template also sets %s to %.60q", key, after))
			case had && !has:
				warnings = append(warnings, fmt.Sprintf("this change of the pod template also removes %s (%.60q)", key, before))
			}
		}
	}
	return warnings
}
