package source

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/digest"
)

// This file migrates the records of the first release, which digested the whole of a volume
// even where a subPath showed only some of its keys.
//
// Only the data can tell whether such a digest still holds. So a use notes its former keys, a read
// digests those too, and the entry is then rewritten for today's keys. That restarts no pod.

// allKeys stands for the whole source among the former keys. It is no valid key.
const allKeys KeySet = "*"

// noteFormerKeys sets them on each use that the first release recorded with other keys.
func (all classes) noteFormerKeys(namespace string, pod *corev1.PodSpec) {
	former := classes{}
	containers := containersOf(pod)
	for _, container := range containers {
		for _, r := range envReferences(container) {
			former.add(namespace, r.Use)
		}
	}
	for i := range pod.Volumes {
		// It also counted the volumes that no container mounts.
		for _, part := range volumeParts(&pod.Volumes[i], mountsOf(pod.Volumes[i].Name, containers).via()) {
			former.add(namespace, part.Use)
		}
	}
	for c, use := range all {
		if keys := former[c].Keys; keys != use.Keys {
			use.FormerKeys = cmp.Or(keys, allKeys)
			all[c] = use
		}
	}
}

func (s Selection) former() Selection {
	if s.FormerKeys == allKeys {
		return Selection{}
	}
	return Selection{Keys: s.FormerKeys}
}

// formerDigest is empty for a selection that has no former keys.
func (s Selection) formerDigest(key *digest.Key, ref api.Ref, d Data) api.Digest {
	if s.FormerKeys == "" {
		return ""
	}
	return s.former().Content(key, ref, d).Digest
}

// Find returns the use's entry in a record. If that is for the former keys, it is still to be migrated.
func (u Use) Find(record *api.Record, home string) (api.Entry, bool) {
	entry, found := record.Find(u.Entry(home))
	if found || u.FormerKeys == "" {
		return entry, found
	}
	u.Selection = u.former()
	return record.Find(u.Entry(home))
}

// Migrated returns the entry for today's keys, given what a read has found for them.
// If the former keys have changed, it keeps their digest, so that the rollout stays owed.
func (s Selection) Migrated(entry api.Entry, read Content) api.Entry {
	keys := s.Keys.Fingerprint()
	if entry.Keys != keys && entry.Digest == read.FormerDigest {
		entry.Digest = read.Digest
	}
	entry.Keys = keys
	return entry
}
