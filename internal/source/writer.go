package source

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/api"
)

// writersOf lists the managers of a source's data, from the latest to the earliest.
// The API server keeps one time for each, which a write of its labels moves too.
func writersOf(object *metav1.ObjectMeta) (writers []metav1.ManagedFieldsEntry) {
	for _, write := range object.ManagedFields {
		if write.Time != nil && ownsAny(write, "data", "binaryData", "stringData") {
			writers = append(writers, write)
		}
	}
	slices.SortStableFunc(writers, func(a, b metav1.ManagedFieldsEntry) int { return b.Time.Compare(a.Time.Time) })
	return writers
}

func ownsAny(write metav1.ManagedFieldsEntry, fields ...string) bool {
	return slices.ContainsFunc(fields, func(field string) bool { return api.Owns(write, field) })
}

func dataWritten(object *metav1.ObjectMeta) time.Time {
	if writers := writersOf(object); len(writers) > 0 && writers[0].Time.After(object.CreationTimestamp.Time) {
		return writers[0].Time.Time
	}
	return object.CreationTimestamp.Time
}

// KeysWritten is when a manager of any of the keys last wrote anything. For no keys, it takes the managers of all.
// It takes those too for a key that has no manager, as one that has been removed.
func KeysWritten(object *metav1.ObjectMeta, keys KeySet) time.Time {
	return keysWritten(writersOf(object), keys, dataWritten(object))
}

// KeysWritten is the same for a source that has been read.
func (r *Snapshot) KeysWritten(keys KeySet) time.Time {
	return keysWritten(r.writers, keys, r.Meta.Written)
}

func keysWritten(writers []metav1.ManagedFieldsEntry, keys KeySet, anyWritten time.Time) (latest time.Time) {
	for _, key := range keys.List() {
		i := slices.IndexFunc(writers, func(write metav1.ManagedFieldsEntry) bool { return api.Owns(write, key) })
		if i < 0 {
			return anyWritten
		}
		latest = api.Latest(latest, writers[i].Time.Time)
	}
	return cmp.Or(latest, anyWritten)
}

// MayBeImmutable reports whether someone has set the field, which metadata shows without its value.
func MayBeImmutable(object *metav1.ObjectMeta) bool {
	return slices.ContainsFunc(object.ManagedFields, func(write metav1.ManagedFieldsEntry) bool {
		return api.Owns(write, "immutable")
	})
}

// Writer returns the latest manager of any of the keys or, given none, of any data. It is empty if there is none.
func (r *Snapshot) Writer(keys []string) (manager string, at time.Time) {
	for _, write := range r.writers {
		if len(keys) == 0 || ownsAny(write, keys...) {
			return write.Manager, write.Time.UTC()
		}
	}
	return "", time.Time{}
}

// LabelledBy reports whether the latest manager of the data is that one, and has set the watch label too.
func (r *Snapshot) LabelledBy(manager string) bool {
	return len(r.writers) > 0 && r.writers[0].Manager == manager && api.Owns(r.writers[0], api.WatchLabel)
}

// LastWriter returns the latest manager of any data. It is empty if there is none.
func LastWriter(object *metav1.ObjectMeta) (manager string, at time.Time) {
	return (&Snapshot{writers: writersOf(object)}).Writer(nil)
}
