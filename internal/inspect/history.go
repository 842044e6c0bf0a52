package inspect

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/revision"
)

// A History lists a workload's revisions, the oldest first.
type History struct {
	Format    int        `json:"format"`
	Workload  Name       `json:"workload"`
	Revisions []Revision `json:"revisions"`
}

// A Revision is a ReplicaSet or a ControllerRevision.
type Revision struct {
	Number  int64     `json:"revision"`
	Created time.Time `json:"createdAt"`
	Cause   string    `json:"changeCause,omitempty"`
	// Images, Template and Sources say what differs from the revision before:
	// the images that are new, anything else in the template, and content.
	Images   []string `json:"images,omitempty"`
	Template bool     `json:"templateChanged,omitempty"`
	Sources  []Name   `json:"sources,omitempty"`
	Pinned   []Name   `json:"pinned,omitempty"`
	// Failed and Undone say how its rollout ended, if that is known.
	Failed bool `json:"failed,omitempty"`
	Undone bool `json:"undone,omitempty"`
}

// HistoryOf compares each revision with the one before. The record is the workload's, and may be nil.
func HistoryOf(name Name, revisions []*revision.Revision, record *api.Record) *History {
	history := &History{Format: Format, Workload: name}
	for i, r := range revisions {
		entry := Revision{
			Number:  r.Number,
			Created: r.CreationTimestamp.UTC(),
			Cause:   r.Annotations[api.ChangeCauseAnnotation],
			Pinned:  parseSources(pinsOf(r).Refs(), r.Namespace),
		}
		if i > 0 {
			before := revisions[i-1]
			entry.Images = api.Without(imagesOf(r), imagesOf(before))
			entry.Template = !equality.Semantic.DeepEqual(bareTemplate(before), bareTemplate(r))
			differing := changedSources(before, r)
			if own := recordOf(r); own.RolledBack() {
				differing = api.Union(differing, own.Declined())
			}
			entry.Sources = parseSources(differing, r.Namespace)
		}
		entry.Failed = record.LastRollout().Result == api.ResultFailed
		if later := revisions[i+1:]; len(later) > 0 {
			entry.Undone = wasUndone(r, record) || wasUndone(r, recordOf(later[0]))
			entry.Failed = hasFailed(r, later[0]) || wasUndone(r, record) && record.LastRollout().Automatic
		}
		history.Revisions = append(history.Revisions, entry)
	}
	return history
}

// recordOf is nil if the revision has none. A ReplicaSet has the last one of its time,
// and a ControllerRevision the first.
func recordOf(r *revision.Revision) *api.Record {
	record, _ := api.ParseRecord(r.Annotations[api.RecordAnnotation])
	return record
}

// hasFailed goes by the revision's own record, and by what the rollout of the next one took over from it.
func hasFailed(r, next *revision.Revision) bool {
	successor := recordOf(next).LastRollout()
	tookOverFailure := successor.WasFailing && len(successor.ChangedWhileUnhealthy) == 0
	return recordOf(r).LastRollout().Result == api.ResultFailed || tookOverFailure
}

// wasUndone reports whether the record is of an undo that has left the revision.
func wasUndone(r *revision.Revision, record *api.Record) bool {
	left := record.LastRollout().UndoneFromHash
	return left != "" && left == api.Hash(r.Template.Annotations[api.HashAnnotation])
}

// sameRelease reports whether two revisions differ in nothing but restamp's stamp.
func sameRelease(a, b *revision.Revision) bool {
	return slices.Equal(imagesOf(a), imagesOf(b)) && equality.Semantic.DeepEqual(bareTemplate(a), bareTemplate(b))
}

func pinsOf(r *revision.Revision) api.PinList {
	return api.Pins(r.Template.Annotations[api.PinsAnnotation]).Parse()
}

// changedSources has none across a change of the digest key, where digests cannot be compared.
func changedSources(before, after *revision.Revision) []string {
	then, now := contentOf(before), contentOf(after)
	if then.Key != now.Key {
		return nil
	}
	return api.Union(api.ChangedSources(then, now), nil)
}

// contentOf is what the revision is known to have: its pins, and else what its record says.
func contentOf(r *revision.Revision) *api.Record {
	pins := pinsOf(r)
	known := &api.Record{Key: pins.Key}
	for _, pin := range pins.Sources {
		known.Entries = append(known.Entries, api.Entry{Ref: pin.Ref, Keys: pin.Keys, Digest: pin.Digest})
	}

	record := recordOf(r)
	if record == nil || cmp.Or(pins.Key, record.Key) != record.Key {
		return known
	}
	known.Key = record.Key
	for _, entry := range record.Entries {
		_, pinned := known.Find(entry)
		// After an undo, the record has the live content, which the revision lacks.
		declined := slices.Contains(record.Declined(), entry.Ref)
		if !pinned && !declined {
			known.Entries = append(known.Entries, entry)
		}
	}
	return known
}

func imagesOf(r *revision.Revision) []string {
	var images []string
	for _, container := range slices.Concat(r.Template.Spec.InitContainers, r.Template.Spec.Containers) {
		images = append(images, container.Image)
	}
	return images
}

// bareTemplate leaves out the images, and what restamp and the controllers add.
func bareTemplate(r *revision.Revision) *corev1.PodTemplateSpec {
	template := revision.AsWritten(&r.Template)
	delete(template.Annotations, api.HashAnnotation)
	delete(template.Annotations, api.PinsAnnotation)
	for _, containers := range [][]corev1.Container{template.Spec.InitContainers, template.Spec.Containers} {
		for i := range containers {
			containers[i].Image = ""
		}
	}
	return template
}
